#include <thread>

#include "core/cache/disk_cache.hpp"
#include "core/cache/input_record.hpp"
#include "workspace.hpp"

namespace heddle::cache {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::HasSubstr;

class Cache : public test::Workspace {
 protected:
  DiskCache open(std::uint64_t limit = DiskCache::kDefaultLimit) const {
    return DiskCache::open(at("cache"), limit).value();
  }
};

TEST_F(Cache, KeepsValuesForTheNextProcess) {
  open().store("key", "old");
  open().store("key", std::string("n\0w", 3));
  open().store("empty", "");
  EXPECT_EQ(open().load("key"), std::string("n\0w", 3));
  EXPECT_EQ(open().load("empty"), "");
  EXPECT_EQ(open().load("other"), std::nullopt);
}

TEST_F(Cache, TreatsADamagedEntryAsAMiss) {
  const DiskCache cache = open();
  cache.store("key", "a value of some length");
  const fs::path file = *fs::directory_iterator(cache.path());
  const std::string whole = os::read_file(file);
  for (std::size_t i = 0; i < whole.size(); ++i) {
    os::write_file(file, whole.substr(0, i));
    EXPECT_EQ(cache.load("key"), std::nullopt) << "cut at " << i;
    std::string changed = whole;
    changed[i] ^= 1;
    os::write_file(file, changed);
    EXPECT_EQ(cache.load("key"), std::nullopt) << "changed at " << i;
  }
  cache.store("key", "rebuilt");
  EXPECT_EQ(cache.load("key"), "rebuilt");
}

TEST_F(Cache, EvictsWhatWasUsedLongestAgo) {
  const DiskCache cache = open(2500);
  const std::string value(1000, 'x');
  cache.store("a", value);
  cache.store("b", value);
  for (const auto& file : fs::directory_iterator(cache.path())) fs::last_write_time(file, file.last_write_time() - 1h);
  ASSERT_TRUE(cache.load("a"));
  cache.store("c", value);
  cache.store("too big", std::string(3000, 'x'));
  EXPECT_TRUE(cache.load("a") && cache.load("c"));
  EXPECT_EQ(cache.usage().entries, 2U);
  EXPECT_LE(cache.usage().bytes, cache.limit());
}

TEST_F(Cache, NeverShowsAPartlyWrittenEntry) {
  std::vector<std::jthread> users;
  for (const char letter : std::string("abcdef")) {
    users.emplace_back([this, letter] {
      const DiskCache cache = open();
      for (int round = 0; round < 50; ++round) {
        cache.store("key", std::string(50'000, letter));
        const std::optional<std::string> value = cache.load("key");
        ASSERT_TRUE(value);
        ASSERT_TRUE(*value == std::string(50'000, value->front()));
      }
    });
  }
}

TEST_F(Cache, LeavesTheUsersFilesAlone) {
  const std::string like_an_entry = "cache/" + std::string(32, 'a');
  write(like_an_entry, "mine");
  fs::permissions(at("cache"), fs::perms::all);
  const DiskCache cache = open();
  cache.store("key", "value");
  cache.clear();
  EXPECT_EQ(cache.usage().entries, 0U);
  EXPECT_EQ(read(like_an_entry), "mine");
}

TEST_F(Cache, RefusesAFolderThatIsNotPrivate) {
  const fs::path folder = open().path();
  fs::permissions(folder, fs::perms::all);
  EXPECT_THAT(DiskCache::open(at("cache")).error(), HasSubstr("is not private"));

  fs::remove(folder);
  fs::create_directory(at("elsewhere"));
  fs::create_directory_symlink(at("elsewhere"), folder);
  EXPECT_THAT(DiskCache::open(at("cache")).error(), HasSubstr("HEDDLE_CACHE_DIR"));
}

using InputRecord = test::Workspace;

TEST_F(InputRecord, NoticesAnEditThatKeepsSizeAndDate) {
  write("a.h", "one");
  const std::string record = record_inputs({{at("a.h")}, {}}, file_time_now()).value();
  EXPECT_TRUE(inputs_unchanged(record));

  std::this_thread::sleep_for(20ms);  // A tick of the clock that stamps files, which any real build outlasts.
  const auto date = fs::last_write_time(at("a.h"));
  write("a.h", "two");
  fs::last_write_time(at("a.h"), date);
  EXPECT_FALSE(inputs_unchanged(record));
}

TEST_F(InputRecord, NoticesAShadowButNotItsNeighbours) {
  const std::string record = record_inputs({{}, {at("new/deep/a.h")}}, file_time_now() - 1h).value();
  write("unrelated.h", "");
  EXPECT_TRUE(inputs_unchanged(record));
  write("new/deep/a.h", "");
  EXPECT_FALSE(inputs_unchanged(record));
}

TEST_F(InputRecord, DistrustsFilesThatChangedDuringTheBuild) {
  write("a.h", "");
  const FileTime started = file_time_now() - 1h;
  EXPECT_FALSE(record_inputs({{at("a.h")}, {}}, started));
  EXPECT_FALSE(inputs_unchanged(record_inputs({{}, {at("a.h")}}, started).value()));
}

}  // namespace
}  // namespace heddle::cache

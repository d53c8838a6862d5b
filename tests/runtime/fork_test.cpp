// Forks that come at the worst moment.
#include "core/fork.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <semaphore>
#include <thread>

#include "core/made_once.hpp"
#include "fixture.hpp"

namespace heddle {
namespace {

using test::in_child;

TEST(Fork, AChildMakesWhatAnotherThreadWasMaking) {
  std::binary_semaphore begun(0), forked(0);
  const auto value = [&, parent = getpid()] {
    return made_once([&] {
      if (getpid() != parent) return 2;
      begun.release();
      forked.acquire();
      return 1;
    });
  };
  const std::jthread maker(value);
  begun.acquire();
  EXPECT_EQ(in_child([&] { return value() == 2; }), 0);
  forked.release();
  EXPECT_EQ(value(), 1);
}

TEST(Fork, AThreadMayAddAHookUnderALockThatTheForkWaitsFor) {
  static std::mutex older, newer;
  static std::counting_semaphore<> forking(0);
  hold_across_fork(older);
  on_fork({[] { forking.release(); }, [] {}, [] {}});
  std::binary_semaphore locked(0);
  const std::jthread adder([&] {
    const std::lock_guard lock(older);
    locked.release();
    forking.acquire();
    hold_across_fork(newer);
  });
  locked.acquire();
  EXPECT_EQ(in_child([] { return older.try_lock() && newer.try_lock(); }), 0);
}

}  // namespace
}  // namespace heddle

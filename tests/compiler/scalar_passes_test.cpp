// The passes that prepare a scalar kernel for the vectoriser.
#include "compiler/simt/lane_pattern.hpp"
#include "compiler/simt/merge_fields.hpp"
#include "compiler/simt/polling.hpp"
#include "compiler/simt/private_arrays.hpp"
#include "compiler/simt/split_barriers.hpp"

#include "small_ir.hpp"

namespace heddle::compiler {
namespace {

TEST(SplitBarriers, KeepsLoadedValuesAndRecomputesAddresses) {
  const SmallKernel kernel(R"(
    %index = zext i32 %i to i64
    %at = getelementptr float, ptr %p, i64 %index
    %v = load float, ptr %at
    call void @__heddle_barrier()
    store float 0.0, ptr %at
    call void @__heddle_barrier()
    store float %v, ptr %at)");
  const auto regions = split_barriers(kernel.function());
  ASSERT_EQ(regions.size(), 3U);
  EXPECT_EQ(regions[0]->arg_size(), 0U);
  for (const llvm::Function* region : llvm::drop_begin(regions)) {
    ASSERT_EQ(region->arg_size(), 1U);
    EXPECT_TRUE(region->getArg(0)->getType()->isFloatTy());
  }
  EXPECT_TRUE(kernel.is_valid());
}

/// The stride of %at, which points into the private array %a, at a uniform index.
int64_t private_stride(const std::string& other_use) {
  const SmallKernel kernel(R"(
    %a = alloca [10 x i32], align 4
    %index = zext i32 %n to i64
    %at = getelementptr i32, ptr %a, i64 %index
    %v = load i32, ptr %at
    )" + other_use);
  EXPECT_EQ(place_private_arrays(kernel.function(), 32), 32U * 40);
  Regions regions;
  regions.emplace_back(kernel.function());
  return Divergence(regions, Gang())[llvm::getLoadStorePointerOperand(kernel["v"])].stride;
}

TEST(PrivateArrays, InterleavesOnlyWhatIsAccessedAlike) {
  EXPECT_EQ(private_stride("store i32 1, ptr %a"), 4);
  EXPECT_EQ(private_stride("store i8 1, ptr %a"), 40);
  EXPECT_EQ(private_stride("store ptr %a, ptr %p"), 40);
  EXPECT_EQ(private_stride("%odd = getelementptr i8, ptr %a, i64 2\nstore i32 1, ptr %odd"), 40);
}

/// `read` defines %seen, and may use %turn, and %last, what it saw on the turn before.
bool polls(const std::string& read) {
  const SmallKernel kernel(R"(br label %loop
  loop:
    %last = phi i32 [0, %entry], [%seen, %loop]
    %turn = phi i32 [0, %entry], [%next, %loop]
    %next = add i32 %turn, 1
    )" + read + R"(
    %again = icmp ne i32 %seen, %n
    br i1 %again, label %loop, label %after
  after:)");
  return !find_polling_loops(kernel.function()).empty();
}

std::string swap(const std::string& address, const std::string& expected) {
  return "%pair = cmpxchg ptr " + address + ", i32 " + expected +
         ", i32 1 monotonic monotonic\n%seen = extractvalue {i32, i1} %pair, 0";
}

TEST(Polling, FindsLoopsThatWait) {
  EXPECT_TRUE(polls("%seen = load volatile i32, ptr %p"));
  EXPECT_TRUE(polls("%seen = atomicrmw add ptr %p, i32 0 monotonic"));
  EXPECT_TRUE(polls("%seen = atomicrmw add ptr %p, i32 %n monotonic"));
  EXPECT_TRUE(polls("%slot = getelementptr i32, ptr %p, i32 %turn\n%seen = atomicrmw or ptr %slot, i32 0 monotonic"));
  EXPECT_TRUE(polls("%seen = atomicrmw xchg ptr %p, i32 1 monotonic"));
  EXPECT_TRUE(polls(swap("%p", "0")));
  EXPECT_TRUE(polls("%slot = getelementptr i32, ptr %p, i32 %last\n" + swap("%slot", "0")));
}

TEST(Polling, LeavesLoopsThatMakeTheirOwnProgress) {
  EXPECT_FALSE(polls("%seen = load i32, ptr %p"));
  EXPECT_FALSE(polls("%seen = atomicrmw add ptr %p, i32 1 monotonic"));
  EXPECT_FALSE(polls("%first = atomicrmw add ptr %p, i32 %n monotonic\n%seen = add i32 %first, %t"));
  EXPECT_FALSE(polls(swap("%p", "%last")));
  EXPECT_FALSE(polls("%slot = getelementptr i32, ptr %p, i32 %turn\n" + swap("%slot", "0")));
}

TEST(Polling, AStoreToAnotherArrayPassesNothingOn) {
  const std::string claim =
      "%slot = getelementptr i32, ptr %p, i32 %turn\n%old = atomicrmw xchg ptr %q, i32 1 monotonic\n";
  EXPECT_FALSE(polls(claim + "store i32 %old, ptr %q\n%seen = load i32, ptr %slot"));
  EXPECT_TRUE(polls(claim + "store i32 %old, ptr %p\n%seen = load i32, ptr %slot"));
}

/// How many accesses of kind `Access` are left of two to a pair of fields. `first` and `second` are those two.
template <class Access>
size_t after_merging(const std::string& first, const std::string& between, const std::string& second) {
  const SmallKernel kernel(R"(
    %index = zext i32 %i to i64
    %first = getelementptr [2 x i32], ptr %p, i64 %index
    %second = getelementptr i8, ptr %first, i64 4
    )" + first + "\n" + between +
                           "\n" + second);
  Regions regions;
  const RegionTree& tree = regions.emplace_back(kernel.function());
  merge_fields(tree, Divergence(regions, Gang()), nullptr);
  EXPECT_TRUE(kernel.is_valid());
  return llvm::count_if(collect<Access>(kernel.function()),
                        [](Access* access) { return !points_into(access->getPointerOperand(), Primitive::Arguments); });
}

TEST(MergeFields, StoresWaitOnlyPastOtherFieldsOfTheSameStruct) {
  const auto stores = [](const std::string& between) {
    return after_merging<llvm::StoreInst>("store i32 1, ptr %first", between, "store i32 2, ptr %second");
  };
  EXPECT_EQ(stores(""), 1U);
  EXPECT_EQ(stores("load i32, ptr %second"), 1U);
  EXPECT_EQ(stores("load i32, ptr %first"), 2U);
  EXPECT_EQ(stores("load i32, ptr %q"), 2U);
}

TEST(MergeFields, LoadsHurryOnlyPastStoresToOtherFields) {
  const auto loads = [](const std::string& between) {
    return after_merging<llvm::LoadInst>("load i32, ptr %first", between, "load i32, ptr %second");
  };
  EXPECT_EQ(loads("store i32 1, ptr %first"), 1U);
  EXPECT_EQ(loads("store i32 1, ptr %second"), 2U);
  EXPECT_EQ(loads("store i32 1, ptr %q"), 2U);
  EXPECT_EQ(loads("call void @__heddle_barrier()"), 2U);
}

/// The elements of the first eight lanes, given code that defines %k, or nothing if they are not known.
std::vector<int64_t> elements(const std::string& index) {
  const SmallKernel kernel(index + "\n%wide = sext i32 %k to i64\n%at = getelementptr i8, ptr %p, i64 %wide");
  Regions regions;
  regions.emplace_back(kernel.function());
  const std::optional<LanePattern> pattern = find_lane_pattern(kernel["at"], Divergence(regions, Gang()));
  return pattern ? std::vector(pattern->offsets.begin(), pattern->offsets.begin() + 8) : std::vector<int64_t>();
}

TEST(LanePatterns, FollowArithmeticOnTheLowBitsOfAnAlignedIndex) {
  using Elements = std::vector<int64_t>;
  EXPECT_EQ(elements("%k = xor i32 %i, 1"), (Elements{1, 0, 3, 2, 5, 4, 7, 6}));
  EXPECT_EQ(elements("%k = sdiv i32 %i, 4"), (Elements{0, 0, 0, 0, 1, 1, 1, 1}));
  EXPECT_EQ(elements("%low = and i32 %t, 1\n%twice = shl i32 %t, 1\n%k = sub i32 %twice, %low"),
            (Elements{0, 1, 4, 5, 8, 9, 12, 13}));
  EXPECT_EQ(elements("%moved = add i32 %t, %n\n%k = xor i32 %moved, 1"), Elements{});
  EXPECT_EQ(elements("%k = udiv i32 %t, 3"), Elements{});
}

}  // namespace
}  // namespace heddle::compiler

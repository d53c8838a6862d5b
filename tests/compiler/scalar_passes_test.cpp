// The passes that prepare a scalar kernel for the vectoriser.
#include "compiler/simt/polling.hpp"
#include "compiler/simt/private_arrays.hpp"
#include "compiler/simt/split_barriers.hpp"
#include "compiler/simt/widen_memory.hpp"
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
  EXPECT_TRUE(polls("%seen = atomicrmw xchg ptr %p, i32 1 monotonic"));
  EXPECT_TRUE(polls(swap("%p", "0")));
  EXPECT_TRUE(polls("%slot = getelementptr i32, ptr %p, i32 %last\n" + swap("%slot", "0")));
}

TEST(Polling, LeavesLoopsThatMakeTheirOwnProgress) {
  EXPECT_FALSE(polls("%seen = load i32, ptr %p"));
  EXPECT_FALSE(polls("%seen = atomicrmw add ptr %p, i32 1 monotonic"));
  EXPECT_FALSE(polls(swap("%p", "%last")));
  EXPECT_FALSE(polls("%slot = getelementptr i32, ptr %p, i32 %turn\n" + swap("%slot", "0")));
}

/// How many vector stores the stores to a pair of fields become.
size_t store_groups(const std::string& between) {
  const SmallKernel kernel(R"(
    %index = zext i32 %i to i64
    %first = getelementptr [2 x i32], ptr %p, i64 %index
    %second = getelementptr i8, ptr %first, i64 4
    store i32 1, ptr %first
    )" + between + "\nstore i32 2, ptr %second");
  Regions regions;
  regions.emplace_back(kernel.function());
  return group_stores(kernel.function().getEntryBlock(), Divergence(regions, Gang())).size();
}

TEST(StoreGroups, WaitOnlyPastOtherFieldsOfTheSameStruct) {
  EXPECT_EQ(store_groups(""), 1U);
  EXPECT_EQ(store_groups("load i32, ptr %second"), 1U);
  EXPECT_EQ(store_groups("load i32, ptr %first"), 2U);
  EXPECT_EQ(store_groups("load i32, ptr %q"), 2U);
}

}  // namespace
}  // namespace heddle::compiler

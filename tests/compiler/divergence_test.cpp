#include "compiler/simt/divergence.hpp"

#include "compiler/simt/split_barriers.hpp"
#include "small_ir.hpp"

namespace heddle::compiler {
namespace {

constexpr Gang kWarp{}, kTwoRows{.width = 16, .row_lanes = 16}, kCutInTwo{.row_lanes = 16}, kRagged{.is_ragged = true};

std::string describe(Shape shape) {
  if (!shape.has_bases()) return "varying";
  if (shape.is_uniform()) return "uniform";
  return (shape.is_affine() ? "stride " : "likely stride ") + std::to_string(shape.stride) +
         (shape.per_row ? " per row" : "");
}

/// The shape of %v.
std::string shape_of(const std::string& body, std::optional<Gang> gang = kWarp) {
  const SmallKernel kernel(body);
  expose_quotients(kernel.function());
  Regions regions;
  regions.emplace_back(kernel.function());
  return describe(Divergence(regions, gang)[kernel["v"]]);
}

TEST(Shapes, ArithmeticScalesStrides) {
  EXPECT_EQ(shape_of("%v = mul i32 %i, 3"), "stride 3");
  EXPECT_EQ(shape_of("%v = sub i32 %n, %t"), "stride -1");
  EXPECT_EQ(shape_of("%v = sub i32 %i, %t"), "uniform");
  EXPECT_EQ(shape_of("%v = mul i32 %i, %n"), "varying");
  EXPECT_EQ(shape_of("%v = uitofp i32 %i to float"), "varying");
}

TEST(Shapes, AlignmentSeparatesWarpFromLane) {
  EXPECT_EQ(shape_of("%v = lshr i32 %i, 5"), "uniform");
  EXPECT_EQ(shape_of("%v = and i32 %i, 31"), "stride 1");
  EXPECT_EQ(shape_of("%part = lshr i32 %t, 3\n%v = and i32 %part, -4"), "uniform");
  EXPECT_EQ(shape_of("%part = lshr i32 %t, 3\n%v = or i32 %part, 3"), "uniform");
  EXPECT_EQ(shape_of("%v = icmp ult i32 %t, 64"), "uniform");
  EXPECT_EQ(shape_of("%v = icmp ugt i32 %t, 63"), "uniform");
  EXPECT_EQ(shape_of("%v = icmp ugt i32 %t, 64"), "varying");
  EXPECT_EQ(shape_of("%v = lshr i32 %i, 5", kRagged), "likely stride 0");
}

TEST(Shapes, RowsKeepStridesInNarrowBlocks) {
  EXPECT_EQ(shape_of("%row = mul i32 %y, %n\n%v = add i32 %row, %t", kTwoRows), "stride 1 per row");
  EXPECT_EQ(shape_of("%v = and i32 %t, 15"), "varying");
  EXPECT_EQ(shape_of("%v = and i32 %t, 15", kCutInTwo), "stride 1 per row");
}

TEST(Shapes, AnIndexThatMayWrapIsChecked) {
  EXPECT_EQ(shape_of("%v = zext i32 %i to i64"), "stride 1");
  EXPECT_EQ(shape_of("%j = add nsw i32 %i, %n\n%v = sext i32 %j to i64"), "stride 1");
  EXPECT_EQ(shape_of("%j = add i32 %i, %n\n%v = sext i32 %j to i64"), "likely stride 1");
  EXPECT_EQ(shape_of("%j = add nsw i32 %i, -1\n%v = zext i32 %j to i64"), "likely stride 1");
  EXPECT_EQ(shape_of("%v = urem i32 %i, %n"), "likely stride 1");
  EXPECT_EQ(shape_of("%v = urem i32 %i, 3"), "varying");
}

TEST(Shapes, ALoadIsUniformOnlyWithinAGang) {
  EXPECT_EQ(shape_of("%v = load i32, ptr %p"), "uniform");
  EXPECT_EQ(shape_of("%v = load i32, ptr %p", std::nullopt), "varying");
  EXPECT_EQ(shape_of("%v = add i32 %n, %b", std::nullopt), "uniform");
  EXPECT_EQ(shape_of("%v = atomicrmw add ptr %p, i32 1 monotonic"), "varying");
}

std::string diamond(const std::string& condition) {
  return "%c = icmp slt i32 " + condition + R"(, %n
    br i1 %c, label %then, label %join
  then:
    br label %join
  join:
    %v = phi i32 [1, %then], [2, %entry])";
}

TEST(Divergence, OnlyADivergentBranchMixesThreads) {
  EXPECT_EQ(shape_of(diamond("%b")), "uniform");
  EXPECT_EQ(shape_of(diamond("%t")), "varying");
}

std::string counting_loop(const std::string& inside, const std::string& after, const std::string& limit) {
  return R"(br label %loop
  loop:
    %k = phi i32 [0, %entry], [%next, %loop]
    %next = add i32 %k, 1
    )" + inside +
         "\n%c = icmp slt i32 %next, " + limit + R"(
    br i1 %c, label %loop, label %after
  after:
    )" + after;
}

TEST(Divergence, ACounterVariesOnceThreadsHaveLeftAtDifferentTimes) {
  EXPECT_EQ(shape_of(counting_loop("%v = add i32 %k, 0", "", "%t")), "uniform");
  EXPECT_EQ(shape_of(counting_loop("", "%v = phi i32 [%k, %loop]", "%t")), "varying");
  EXPECT_EQ(shape_of(counting_loop("", "%v = phi i32 [%k, %loop]", "%n")), "uniform");
}

struct Outcome {
  bool loses_threads, splits, meets_across_arms;
  friend bool operator==(const Outcome&, const Outcome&) = default;
};

Outcome outcome_of(const std::string& bound, const std::string& one, const std::string& other,
                   std::optional<Gang> gang) {
  const SmallKernel kernel("%c = icmp ult i32 %t, " + bound + "\nbr i1 %c, label %one, label %other\none:\n" + one +
                           "\nstore i32 1, ptr %p\nret void\nother:\n" + other);
  Regions regions;
  for (llvm::Function* region : split_barriers(kernel.function())) regions.emplace_back(*region);
  const Divergence divergence(regions, gang);
  return {divergence.loses_threads(), divergence.splits(), divergence.meeting_across_arms() != nullptr};
}

TEST(Divergence, TellsHowThreadsReachBarriers) {
  const std::string barrier = "call void @__heddle_barrier()";
  EXPECT_EQ(outcome_of("50", barrier, "", kWarp), (Outcome{true, false, false}));
  EXPECT_EQ(outcome_of("50", barrier, barrier, kWarp), (Outcome{true, true, false}));
  EXPECT_EQ(outcome_of("64", barrier, barrier, kWarp), (Outcome{false, false, false}));
  EXPECT_EQ(outcome_of("64", barrier, barrier, std::nullopt), (Outcome{true, true, false}));
}

TEST(Divergence, FindsWarpFunctionsThatMeetAcrossArms) {
  const auto shuffle = [](const std::string& mask) {
    return "call i32 @__heddle_shuffle(i32 " + mask + ", i32 %t, i32 0)";
  };
  EXPECT_TRUE(outcome_of("16", shuffle("-1"), shuffle("-1"), kWarp).meets_across_arms);
  EXPECT_FALSE(outcome_of("16", shuffle("65535"), shuffle("-65536"), kWarp).meets_across_arms);
  EXPECT_FALSE(outcome_of("32", shuffle("-1"), shuffle("-1"), kWarp).meets_across_arms);
}

}  // namespace
}  // namespace heddle::compiler

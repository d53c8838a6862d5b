#include <map>

#include "backend/cpu/host_resources.hpp"
#include "compiler/frontend/mpi_wrapper.hpp"
#include "core/rank.hpp"
#include "tools/workspace.hpp"

namespace heddle::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

std::optional<Rank> rank_of(const std::map<std::string, std::string>& variables) {
  return parse_rank([&](const char* name) { return variables.contains(name) ? variables.at(name).c_str() : nullptr; });
}

TEST(Rank, ComesFromAWholeSetOfVariables) {
  const std::map<std::string, std::string> whole = {
      {"PMI_RANK", "5"}, {"PMI_SIZE", "8"}, {"MPI_LOCALRANKID", "1"}, {"MPI_LOCALNRANKS", "4"}};
  EXPECT_THAT(rank_of(whole), testing::Optional(testing::FieldsAre(5, 8, 1, 4, testing::_)));
  for (const char* count : {"", "0", "1", "-4", "4x", "99999999999"}) {
    auto variables = whole;
    variables["MPI_LOCALNRANKS"] = count;
    EXPECT_FALSE(rank_of(variables)) << count;
  }
  EXPECT_FALSE(rank_of({{"PMI_RANK", "0"}}));
}

TEST(Rank, SharesTheCoresThatItIsBoundTo) {
  EXPECT_EQ(cpu::share_of_cores(64, 64, 4), 16U);  // Not bound.
  EXPECT_EQ(cpu::share_of_cores(8, 64, 8), 8U);    // Cores of its own.
  EXPECT_EQ(cpu::share_of_cores(32, 64, 4), 16U);  // Two to a socket.
  EXPECT_EQ(cpu::share_of_cores(32, 64, 3), 16U);
  EXPECT_EQ(cpu::share_of_cores(1, 64, 2), 1U);
  EXPECT_EQ(cpu::share_of_cores(4, 4, 9), 1U);
  EXPECT_EQ(cpu::share_of_cores(16, 2, 4), 4U);  // The launcher has bound itself.
}

TEST(Wrapper, GivesItsHeadersAndLibraries) {
  const frontend::Options options = frontend::with_mpi_flags(
      {}, {"g++", "-flto=auto", "-I/a b", "-isystem", "/c", "-L", "/d", "-Wl,-rpath,/d", "-lmpi", "-lcudart", "-l"});
  EXPECT_THAT(options.mpi_include_directories, ElementsAre("/a b", "/c"));
  EXPECT_THAT(options.library_directories, ElementsAre("/d"));
  EXPECT_THAT(options.link_flags, ElementsAre("-Wl,-rpath,/d"));
  EXPECT_THAT(options.libraries, ElementsAre("mpi"));
}

/// One process, with the variables that mpirun would give it.
class AsRank : public Workspace {
 protected:
  os::Finished as(int rank, const os::Command& command) const {
    return run(join({"OMPI_COMM_WORLD_RANK=" + std::to_string(rank + 4), "OMPI_COMM_WORLD_SIZE=8",
                     "OMPI_COMM_WORLD_LOCAL_RANK=" + std::to_string(rank), "OMPI_COMM_WORLD_LOCAL_SIZE=4"},
                    command));
  }

  const std::string typical_ = kBuildRoot / "tests/nvidia/situations";
};

TEST_F(AsRank, TakesItsOwnGpuAndSeesAll) {
  const std::string driver = "HEDDLE_CUDA_DRIVER=" HEDDLE_STAND_IN;
  for (const char* policy : {"HEDDLE_DEVICE=auto", "HEDDLE_DEVICE=gpu"}) {
    for (int rank = 0; rank < 4; ++rank) {
      const std::string own = std::to_string(rank % 3);
      EXPECT_THAT(as(rank, {policy, driver, "CUDA_VISIBLE_DEVICES=0,1,2", "STAND_IN_DEVICES=3", typical_, "typical"}),
                  Prints(AllOf(StartsWith("5 6 on " + own), HasSubstr("of 3: Stand-in GPU " + own))));
    }
  }
}

TEST_F(AsRank, WritesAProfileOfItsOwn) {
  ASSERT_EQ(as(1, {"HEDDLE_DEVICE=cpu", "HEDDLE_PROFILE=run.json", typical_, "typical"}).status, 0);
  EXPECT_TRUE(fs::exists(at("run.rank5.json")));
  EXPECT_FALSE(fs::exists(at("run.json")));
}

TEST_F(Workspace, AWrapperThatDoesNotAnswerIsNamed) {
  write("a.cu", "");
  EXPECT_THAT(heddlecc({"-ccbin", "mpicxx.absent", "a.cu"}), FailsWith("'mpicxx.absent', which is not there"));
  write("mpicxx", "#!/bin/sh\necho no licence; exit 1\n");
  fs::permissions(at("mpicxx"), fs::perms::owner_all);
  EXPECT_THAT(heddlecc({"-ccbin", "./mpicxx", "a.cu"}), FailsWith("fails when given -show: no licence"));
}

class Job : public Workspace {
 protected:
  void SetUp() override {
    if (mpirun_.empty()) GTEST_SKIP() << "Open MPI is not installed";
  }

  os::Finished here(const os::Command& words) const {
    return launch({mpirun_, "--mca", "oob_tcp_if_include", "lo", "--mca", "btl", "self,vader"}, words);
  }
  os::Finished launch(const os::Command& launcher, const os::Command& words) const {
    const os::Command settings = {"HEDDLE_DEVICE=cpu", "HEDDLE_THREADS=", "TMPDIR=" + at(".").string()};
    return run(
        join(join(join(settings, launcher), {"--allow-run-as-root", "--oversubscribe", "--mca", "pml", "ob1"}), words));
  }
  static std::string program(const char* name) { return kBuildRoot / "tests/mpi" / name; }

  static void expect_ends_with_fault(const os::Finished& job) {
    EXPECT_EQ(job.status, 3);
    EXPECT_THAT(job.errors, ContainsRegex("heddle: rank 1: cudaDeviceSynchronize: .*add.*cudaErrorIllegalAddress"));
  }

  const std::string mpirun_ = HEDDLE_MPIRUN;
};

MATCHER_P(EndsWell, output, "") { return arg.status == 0 && testing::Value(arg.output, output); }

TEST_F(Job, PassesDevicePointersToMpi) {
  EXPECT_THAT(here({"-n", "3", program("ranks"), "sum"}), EndsWell("aware 1, sums from 6 to 6\n"));
}

TEST_F(Job, HasNoMoreThreadsThanCores) {
  const unsigned cores = cpu::HostResources().cores();
  const std::string ranks = program("ranks"), shared = std::to_string(std::max(cores / 2, 1U) * 2) + "\n";
  EXPECT_THAT(here({"-n", "1", "--bind-to", "none", ranks, "threads"}), EndsWell(std::to_string(cores) + "\n"));
  EXPECT_THAT(here({"-n", "2", "--bind-to", "none", ranks, "threads"}), EndsWell(shared));
  EXPECT_THAT(here({"-n", "2", "--bind-to", "none", "sh", "-c", "\"$0\" threads; true", ranks}), EndsWell(shared));
  EXPECT_THAT(here({"-n", "2", "-x", "HEDDLE_THREADS=3", ranks, "threads"}), EndsWell("6\n"));
}

TEST_F(Job, EndsWithTheErrorOfARankThatFaults) { expect_ends_with_fault(here({"-n", "3", program("ranks"), "fault"})); }

TEST_F(Job, CanBeChecked) {
  EXPECT_THAT(here({"-n", "2", program("checked_ranks"), "sum"}), EndsWell("aware 1, sums from 3 to 3\n"));
  const os::Finished job = here({"-n", "2", "-x", "HEDDLE_CHECK_JSON=found.json", program("checked_ranks"), "overrun"});
  EXPECT_EQ(job.status, 1);
  EXPECT_THAT(read("found.rank1.json"), HasSubstr("out-of-bounds"));
}

TEST_F(Job, ExchangesHalos) {
  for (const std::string ranks : {"1", "3"}) {
    EXPECT_THAT(here({"-n", ranks, program("halo_exchange")}),
                EndsWell(ranks + " ranks, 200 steps, rows sent from device memory: 0 wrong cells\n"));
  }
}

TEST_F(Job, FitsTheSameRegressionOnAnyNumberOfRanks) {
  const os::Finished alone = here({"-n", "1", program("regression"), "20000"});
  ASSERT_THAT(alone, EndsWell(StartsWith("20000 rows")));
  EXPECT_THAT(here({"-n", "3", program("regression"), "20000"}), EndsWell(alone.output));

  const os::Finished job = here({"-n", "1", program("regression"), "20000", ":", "-n", "1", "env", "HEDDLE_BLAS=absent",
                                 program("regression"), "20000"});
  EXPECT_EQ(job.status, 1);
  EXPECT_THAT(job.errors, ContainsRegex("rank 1: .*needs BLAS"));
}

TEST_F(Job, SpansHostsInNetworkNamespaces) {
  const os::Command isolated = {"unshare", "--map-root-user", "--net", "--mount"};
  const os::Command launcher = join(isolated, {kSourceRoot / "tests/mpi/on-two-hosts", mpirun_, "--bind-to", "none"});
  const os::Finished names = launch(launcher, {"-n", "4", "hostname"});
  if (names.status == 77 || run(join(isolated, {"true"})).status != 0)
    GTEST_SKIP() << "network namespaces cannot be made: " << names.errors;
  ASSERT_THAT(names, EndsWell(AllOf(HasSubstr("host2"), HasSubstr("host3"))));

  const auto spread = [&](const os::Command& words) {
    return launch(launcher, join({"-n", "3", "--map-by", "node"}, words));
  };
  EXPECT_THAT(spread({program("ranks"), "sum"}), EndsWell("aware 1, sums from 6 to 6\n"));
  EXPECT_THAT(spread({program("halo_exchange")}), EndsWell(HasSubstr("device memory: 0 wrong cells")));
  EXPECT_THAT(spread({program("regression"), "20000"}), EndsWell(StartsWith("20000 rows")));
  expect_ends_with_fault(spread({program("ranks"), "fault"}));
}

}  // namespace
}  // namespace heddle::test

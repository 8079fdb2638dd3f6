// The shell scripts, against stand-ins for the commands that they call.
#include <cstdlib>

#include <fovea/tests/tools/program.h>

namespace fovea::test {
namespace {

class Scripts : public testing::Test {
 protected:
  void stand_in(const std::string& name, const std::string& body) const {
    std::filesystem::permissions(folder_.write(Path("bin") / name, "#!/bin/bash\n" + body),
                                 std::filesystem::perms::owner_all);
  }

  /// In the source folder, with the stand-ins first on the path and $T naming the temporary folder.
  Finished shell(const std::string& script) const {
    return Program({"/bin/bash", "-c", script}, source_folder(),
                   {"PATH=" + (folder_ / "bin:/usr/bin:/bin").string(), "T=" + folder_.path().string(),
                    "HOME=" + folder_.path().string()})
        .wait();
  }

  TempFolder folder_;
};

TEST_F(Scripts, TheCudaBuildFollowsTheOldestDriverAndCard) {
  const std::vector<std::pair<std::string, std::string>> cases{{"echo 580.65.06, 8.6", "cuda13\n"},
                                                               {"echo 570.1, 9.0", "cuda12\n"},
                                                               {"echo 580.1, 12.0; echo 580.1, 7.0", "cuda12\n"},
                                                               {"exit 9", "cuda13\n"},
                                                               {"echo 470.2, 7.5", ""}};
  for (const auto& [answer, choice] : cases) {
    stand_in("nvidia-smi", answer);
    const Finished finished = shell("source scripts/environment.sh; cuda_for_this_machine");
    EXPECT_EQ(finished.out, choice) << answer;
    EXPECT_EQ(finished.status, choice.empty() ? 2 : 0);
  }
}

TEST_F(Scripts, WithoutAnInstallerOneLineSaysHowToGetOne) {
  const Finished finished = shell("source scripts/environment.sh; type() { return 1; }; activate cpu");
  EXPECT_EQ(finished.status, 2);
  EXPECT_EQ(lines_of(finished.err).size(), 1U);
  EXPECT_MENTIONS(finished.err, "get micromamba");
}

TEST_F(Scripts, TheSbatchExampleRequeuesOnlyWhenItRunsOutOfTime) {
  stand_in("scancel", "kill -TERM $(cat $T/step)");
  stand_in("scontrol", "echo $*");
  const std::string job = "SLURM_JOB_ID=7 SLURM_CPUS_PER_TASK=1 bash examples/train.sbatch spec.yaml run";
  stand_in(
      "srun",
      "trap 'echo saved; exit 143' TERM; echo $$ >$T/step; kill -USR1 $PPID; for _ in {1..600}; do sleep 0.1; done");
  EXPECT_EQ(shell(job).out, "saved\nrequeue 7\n");
  stand_in("srun", "exit 2");
  const Finished failed = shell(job);
  EXPECT_EQ(failed.out, "");
  EXPECT_EQ(failed.status, 2);
}

}  // namespace
}  // namespace fovea::test

#include <csignal>
#include <fstream>
#include <list>
#include <set>
#include <sstream>
#include <thread>

#include <fovea/core/base/json.h>
#include <fovea/tests/data/pictures.h>
#include <fovea/tests/tools/program.h>

namespace fovea::test {
namespace {

namespace fs = std::filesystem;

class Ranks : public Project {
 protected:
  /// Starts each rank as srun would, with no MASTER_ADDR.
  std::list<Program> start_as_slurm_tasks(int tasks, const Words& more) const {
    std::list<Program> programs;
    for (int task = 0; task < tasks; ++task) {
      programs.emplace_back(train_command(more), folder_.path(),
                            Words{fmt::format("SLURM_PROCID={}", task), fmt::format("SLURM_LOCALID={}", task),
                                  fmt::format("SLURM_NTASKS={}", tasks), fmt::format("SLURM_JOB_ID={}", getpid()),
                                  "SLURM_JOB_NODELIST=localhost"});
    }
    return programs;
  }

  /// Sends `number` to one of three ranks in mid-run; the job must end naming it, and then resume.
  void expect_job_to_end_and_resume(int rank, int number, const std::string& words) const {
    Program job(train_command({"--gpus", "3", "train.epochs=1000", "train.rank_timeout=8"}), folder_.path());
    job.wait_until_it_says("validation at step 2");
    const std::vector<pid_t> ranks = job.workers();
    ASSERT_EQ(ranks.size(), 3U);
    kill(ranks[rank], number);
    const Finished ended = job.wait();
    EXPECT_NE(ended.status, 0);
    EXPECT_MENTIONS(ended.err, words);
    EXPECT_EQ(last_status().at("status").text(), "FAILURE");
    EXPECT_MENTIONS(last_status().at("message").text(), words);
    for (const pid_t id : ranks) EXPECT_FALSE(is_running(id));

    const Finished rerun = train({"--gpus", "3", "train.epochs=12"});
    EXPECT_EQ(rerun.status, 0) << rerun.err;
    EXPECT_MENTIONS(rerun.err, "resuming from");
  }
};

/// The local addresses, as the kernel spells them, on which `process` listens.
std::set<std::string> listening_addresses(pid_t process) {
  std::set<std::string> descriptors;
  for (const auto& entry : fs::directory_iterator(fmt::format("/proc/{}/fd", process))) {
    std::error_code closed_meanwhile;
    descriptors.insert(fs::read_symlink(entry.path(), closed_meanwhile));
  }
  std::set<std::string> addresses;
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    std::ifstream rows(table);
    for (std::string row; std::getline(rows, row);) {
      std::istringstream stream(row);
      const Words columns(std::istream_iterator<std::string>(stream), {});
      if (columns.at(3) == "0A" && descriptors.contains("socket:[" + columns.at(9) + "]"))
        addresses.insert(split(columns[1], ':')[0]);
    }
  }
  return addresses;
}

TEST_F(Ranks, ScoreFiveImagesAlikeOnOneTwoAndThree) {
  ASSERT_EQ(train({"--gpus", "2"}).status, 0);
  std::set<std::string> reports;
  for (const char* ranks : {"1", "2", "3"}) {
    for (const char* batch : {"train.batch_size=1", "train.batch_size=4"}) {  // at 4, the third rank gets no image
      const Finished scored = fovea({"evaluate", "-e", "spec.yaml", "--gpus", ranks, batch});
      ASSERT_EQ(scored.status, 0) << scored.err;
      reports.insert(scored.out + read_file(folder_ / "run/evaluate/metrics.json"));
    }
  }
  EXPECT_EQ(reports.size(), 1U);
  EXPECT_EQ(json("run/evaluate/metrics.json").at("images").integer(), 5);
}

TEST_F(Ranks, AKilledOneIsNamed) { expect_job_to_end_and_resume(1, SIGKILL, "rank 1 was killed by signal 9"); }
TEST_F(Ranks, AStoppedOneIsNamed) { expect_job_to_end_and_resume(2, SIGSTOP, "rank 2 is dead or stopped"); }
TEST_F(Ranks, SoIsTheFirstOneWhichHostsTheStore) {
  expect_job_to_end_and_resume(0, SIGSTOP, "rank 0 is dead or stopped");
}

TEST_F(Ranks, ListenOnLoopbackOnlyAndDieWithTheirLauncher) {
  Program job(train_command({"--gpus", "2", "train.epochs=1000"}), folder_.path());
  job.wait_until_it_says("validation at step");
  const std::vector<pid_t> ranks = job.workers();
  ASSERT_EQ(ranks.size(), 2U);
  for (const pid_t id : ranks) EXPECT_EQ(listening_addresses(id), std::set<std::string>{"0100007F"});
  kill(job.id(), SIGKILL);
  job.wait();
  EXPECT_TRUE(std::ranges::all_of(ranks, ends_soon));
}

TEST_F(Ranks, SlurmTasksThatAreKilledAndStartedAgainEndBitForBitAsAnUnbrokenJob) {
  const Words recipe{"train.epochs=10", "train.batch_size=2"};
  {
    std::list<Program> tasks = start_as_slurm_tasks(3, recipe);
    tasks.front().wait_until_it_says("validation at step 6");
    kill(tasks.back().id(), SIGKILL);
    const Finished first = tasks.front().wait();
    EXPECT_EQ(first.status, 1);
    EXPECT_MENTIONS(first.err, "rank 2 is gone");
    EXPECT_EQ(std::next(tasks.begin())->wait().status, 1);
  }
  for (Program& task : start_as_slurm_tasks(3, recipe)) {
    const Finished finished = task.wait();
    EXPECT_EQ(finished.status, 0) << finished.err;
  }
  EXPECT_MENTIONS(read_file(folder_ / "run/train.log"), "resuming from");
  ASSERT_EQ(train({recipe[0], recipe[1], "--gpus", "3", "-r", "unbroken"}).status, 0);
  EXPECT_EQ(distance(last_state("run"), last_state("unbroken")), 0);
}

TEST_F(Ranks, SigtermSavesOnAllAndTheRunResumesOnAnotherNumber) {
  Program job(train_command({"--gpus", "2", "train.epochs=1000"}), folder_.path());
  job.wait_until_it_says("validation at step 2");
  kill(job.id(), SIGTERM);
  const Finished stopped = job.wait();
  EXPECT_EQ(stopped.status, 128 + SIGTERM) << stopped.err;
  EXPECT_MENTIONS(stopped.out, "interrupted and saved");
  const Finished alone = train({"train.epochs=12"});
  EXPECT_MENTIONS(alone.err, "the run had 2 ranks and now has 1; its global batch goes from 8 to 4 images");
  EXPECT_MENTIONS(alone.out, "finished 48 steps");
}

TEST_F(Ranks, ALossThatIsNotFiniteNamesOneRanksBatch) {
  const Finished ended = train({"--gpus", "2", "train.optimizer.lr=1e30"});
  EXPECT_EQ(ended.status, 1);
  EXPECT_MENTIONS(ended.err, "in step 2, on the batch of " + (folder_ / "data/train").string());
  EXPECT_EQ(ended.err.find("error: "), ended.err.rfind("error: ")) << ended.err;
  EXPECT_FALSE(fs::exists(folder_ / "run/checkpoints/last.safetensors"));
}

TEST_F(Ranks, ABadImageOnOneEndsAllWithItsNameOnce) {
  std::string png = encoded(picture({64, 64}), ".png");
  folder_.write("data/val/triangle/zz.jpg", png.replace(png.size() / 2, 4, "oops"));  // which only decoding shows
  const Finished ended = train({"--gpus", "2"});
  EXPECT_EQ(ended.status, 2);
  EXPECT_MENTIONS(ended.err, "error: rank 1: " + (folder_ / "data/val/triangle/zz.jpg").string());
  EXPECT_EQ(ended.err.find("\nerror: "), ended.err.rfind("\nerror: ")) << ended.err;
  EXPECT_MENTIONS(last_status().at("message").text(), "zz.jpg");
}

TEST_F(Ranks, AskingForGpusNeverMeansCpus) {
  const Finished refused = train({"--gpu_index", "0", "1", "device=auto"}, {"CUDA_VISIBLE_DEVICES="});
  EXPECT_EQ(refused.status, 2);
  EXPECT_MENTIONS(refused.err, "GPUs are asked for");
}

}  // namespace
}  // namespace fovea::test

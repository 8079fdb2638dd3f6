#include <csignal>
#include <fstream>

#include <c10/util/ScopeExit.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/host.h>
#include <fovea/core/base/json.h>
#include <fovea/core/base/memory.h>
#include <fovea/core/base/random.h>
#include <fovea/core/base/text.h>
#include <fovea/core/weights/checkpoint.h>
#include <fovea/tests/tools/program.h>
#include <fovea/tools/launch/death.h>

namespace fovea::test {

namespace {

namespace fs = std::filesystem;

class Deaths : public Project {
 protected:
  void expect_failure(const Finished& ended, int status, const std::string& sentence, const Path& run = "run") const {
    EXPECT_EQ(ended.status, status) << ended.err;
    EXPECT_MENTIONS(ended.err, sentence);
    EXPECT_EQ(last_status(run).at("status").text(), "FAILURE");
    EXPECT_MENTIONS(last_status(run).at("message").text(), sentence);
  }

  Finished train_with_fault(const std::string& fault, const Words& more = {}) const {
    Words words = train_command(more);
    words[0] = build_folder() / "tests/fovea-faulty";
    words.emplace_back("dataset.format=faulty");
    return Program(words, folder_.path(), {"FAULT=" + fault}).wait();
  }
};

TEST_F(Deaths, AKilledWorkerIsNamedWithItsPeak) {
  Program job(train_command({"train.epochs=1000"}), folder_.path());
  job.wait_until_it_says("validation at step 4");
  kill(job.workers().at(0), SIGKILL);
  expect_failure(job.wait(), 128 + SIGKILL, "Fovea was killed by signal 9 (Killed); its peak was ");
}

TEST_F(Deaths, ASegfaultOnALoaderThreadHasABacktrace) {
  const Finished ended = train_with_fault("segfault");
  expect_failure(ended, 128 + SIGSEGV, "Fovea crashed with signal 11 (Segmentation fault)");
  EXPECT_MENTIONS(ended.err, "fovea::test::write_through_null()");
  EXPECT_MENTIONS(read_file(folder_ / "run/train.log"), "fovea::Loader::");
}

TEST_F(Deaths, AbortsExitsAndFailedAllocationsAreExplained) {
  expect_failure(train_with_fault("abort"), 128 + SIGABRT, "Fovea crashed with signal 6");
  expect_failure(train_with_fault("exit"), 1, "ended by a library that it uses, with status 3");
  expect_failure(train_with_fault("no_memory_to_throw"), 1, "ran out of memory");
  const Finished on_host = train_with_fault("host_memory");
  expect_failure(on_host, 1, "out of memory");
  EXPECT_MENTIONS(on_host.err, "dataset.cache_gb");
  for (const char* ranks : {"1", "2"}) {
    const Finished on_gpu = train_with_fault("gpu_memory", {"--gpus", ranks});
    expect_failure(on_gpu, 1, "the GPU's memory ran out: CUDA out of memory. Tried to allocate 2.00 GiB.");
    EXPECT_MENTIONS(on_gpu.err, "hint: lower train.batch_size");
  }
}

TEST_F(Deaths, AGpuErrorThatUnwindingMeetsAgainIsReportedAndNoCrash) {
  for (const char* ranks : {"1", "2"}) {
    const Finished ended = train_with_fault("broken_gpu", {"--gpus", ranks});
    expect_failure(ended, 1, "lost its GPU: CUDA error: an illegal memory access was encountered");
    EXPECT_FALSE(mentions(ended.err, "crashed")) << ended.err;
  }
}

TEST(Death, ByTheKernelIsToldFromAnyOtherKill) {
  EXPECT_MENTIONS(describe(cli::explain_death("Fovea", SIGKILL, {3'200'000'000, true}, true).error),
                  "memory ran out; its peak was 3.2 GB, and ");
  EXPECT_MENTIONS(describe(cli::explain_death("Fovea", SIGKILL, {3'200'000'000, false}, true).error),
                  "a person, a scheduler");
}

TEST_F(Deaths, OnePastItsCgroupsLimitIsToldSo) {
  const Path group = memory_cgroup().value_or("/nonexistent") / fmt::format("fovea-test-{}", getpid());
  std::error_code refused;
  fs::create_directory(group, refused);
  const auto remove_group = c10::make_scope_exit([&] { fs::remove(group, refused); });
  const Path limit = group / (fs::exists(group / "memory.max") ? "memory.max" : "memory.limit_in_bytes");
  if (!fs::exists(limit) || !(std::ofstream(limit) << 600'000'000 << std::flush))
    GTEST_SKIP() << "a memory cgroup cannot be made here";
  std::ofstream(group / (limit.filename() == "memory.max" ? "memory.swap.max" : "memory.swappiness")) << 0;

  Words words = train_command({"model.input_size=1024", "train.batch_size=16"});
  words[0] = build_folder() / "bin/fovea";
  words.insert(words.begin(), {"/bin/sh", "-c", R"(echo $$ > "$0" && exec "$@")", group / "cgroup.procs"});
  const Finished ended = Program(words, folder_.path()).wait();
  expect_failure(ended, 128 + SIGKILL, "Fovea was killed because memory ran out; its peak was ");
  EXPECT_MENTIONS(ended.err, "and its cgroup allows 600 MB");
}

TEST_F(Deaths, AFullOrReadOnlyDiskIsNamedAndTheLastCheckpointStaysWhole) {
  const Path disk = folder_ / "disk";
  make_folder(disk);
  if (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
      mount("tmpfs", disk.c_str(), "tmpfs", 0, "size=100m") != 0)
    GTEST_SKIP() << "a small disk cannot be mounted here";
  const auto unmount = c10::make_scope_exit([&] { umount2(disk.c_str(), MNT_DETACH); });
  ASSERT_EQ(train({"-r", "disk/run"}).status, 0);
  const TensorMap before = last_state("disk/run");

  EXPECT_FAILS(RunError, append_to_file(disk / "filler", std::string(100 << 20, 'x')), "No space left");
  const Finished full = train({"-r", "disk/run", "train.epochs=3"});
  expect_failure(full, 1, "cannot be written: No space left on device", "disk/run");
  EXPECT_MENTIONS(full.err, "free some space");

  // Room for the small files, but not for a checkpoint.
  fs::resize_file(disk / "filler", fs::file_size(disk / "filler") - (1 << 20));
  expect_failure(train({"-r", "disk/run", "train.epochs=3"}), 1,
                 ".safetensors: cannot be written: No space left on device", "disk/run");

  ASSERT_EQ(mount(nullptr, disk.c_str(), nullptr, MS_REMOUNT | MS_RDONLY, nullptr), 0);
  const Finished read_only = train({"-r", "disk/run", "train.epochs=3"});
  EXPECT_EQ(read_only.status, 1);
  EXPECT_MENTIONS(read_only.err, "disk/run: cannot be written: Read-only file system");
  EXPECT_EQ(distance(last_state("disk/run"), before), 0);
  EXPECT_NO_THROW(read_checkpoint(disk / "run/checkpoints/best.safetensors"));
}

TEST_F(Deaths, ALimitOnFileSizesIsAnErrorAndNotASignal) {
  Words words = train_command({});
  words[0] = build_folder() / "bin/fovea";
  words.insert(words.begin(), {"/bin/sh", "-c", R"(ulimit -f 1000 && exec "$@")", "sh"});
  expect_failure(Program(words, folder_.path()).wait(), 1, "cannot be written: File too large");
}

TEST_F(Deaths, AKilledSupervisorLeavesNoOrphan) {
  Program job(train_command({"train.epochs=1000"}), folder_.path());
  job.wait_until_it_says("validation at step 4");
  const pid_t worker = job.workers().at(0);
  ASSERT_NE(worker, job.id());
  kill(job.id(), SIGKILL);
  job.wait();
  EXPECT_TRUE(ends_soon(worker));
}

TEST_F(Deaths, RestartsResumeToTheUnbrokenResultAndAreCounted) {
  for (const std::string ranks : {"1", "2"}) {
    Program job(train_command({"--gpus", ranks, "-r", "run" + ranks, "train.epochs=12", "train.max_restarts=1"}),
                folder_.path());
    job.wait_until_it_says("validation at step 8");
    kill(job.workers().back(), SIGSEGV);
    const Finished ended = job.wait();
    EXPECT_EQ(ended.status, 0) << ended.err;
    EXPECT_MENTIONS(ended.err, "restart 1 of 1");
    EXPECT_MENTIONS(ended.err, "resuming from");
    ASSERT_EQ(train({"--gpus", ranks, "-r", "unbroken" + ranks, "train.epochs=12"}).status, 0);
    EXPECT_EQ(distance(last_state("run" + ranks), last_state("unbroken" + ranks)), 0);
    EXPECT_FALSE(mentions(read_file(folder_ / ("run" + ranks) / "status.json"), "FAILURE"));
  }

  const Finished hopeless = train_with_fault("segfault", {"train.max_restarts=2"});
  expect_failure(hopeless, 128 + SIGSEGV, "crashed");
  EXPECT_MENTIONS(hopeless.err, "restart 2 of 2");
  const Finished plain_error = train_with_fault("gpu_memory", {"train.max_restarts=2"});
  expect_failure(plain_error, 1, "the GPU's memory ran out");
  EXPECT_FALSE(mentions(plain_error.err, "restart"));
  const Finished exited = train_with_fault("exit", {"--gpus", "2", "train.max_restarts=1"});
  EXPECT_EQ(exited.status, 1);
  EXPECT_MENTIONS(exited.err, "restart 1 of 1");
  EXPECT_EQ(last_status().at("status").text(), "FAILURE");
}

TEST_F(Deaths, CtrlCAndAHangUpSave) {
  for (const int number : {SIGINT, SIGHUP}) {
    fs::remove_all(folder_ / "run");
    Program job(train_command({"train.epochs=1000", "train.max_restarts=1"}), folder_.path());
    job.wait_until_it_says("validation at step 4");
    kill(-job.id(), number);  // a terminal signals the whole group
    const Finished ended = job.wait();
    EXPECT_EQ(ended.status, 128 + number);
    EXPECT_MENTIONS(ended.out, "interrupted and saved");
  }
}

// FOVEA_TEST_KILLS sets their number. Every step saves, so most of the time goes into saving.
TEST_F(Deaths, RunsThatAreKilledAtRandomEndWithTheUnbrokenWeights) {
  const Words recipe{"train.epochs=3", "train.checkpoint_every=0.25", "train.keep_checkpoints=1",
                     "train.ema_decay=0.9"};
  const Stopwatch stopwatch;
  ASSERT_EQ(train(recipe).status, 0);
  const double duration = stopwatch.seconds();
  const TensorMap last = last_state("run");
  const TensorMap best = read_checkpoint(folder_ / "run/checkpoints/best.safetensors").weights;

  Random random(Stream::synthetic, {7});
  int64_t in_saves = 0;
  const int64_t wanted = environment_integer("FOVEA_TEST_KILLS").value_or(4);
  for (int64_t kills = 0; kills < wanted;) {
    fs::remove_all(folder_ / "run");
    Program job(train_command(recipe), folder_.path());
    std::this_thread::sleep_for(std::chrono::duration<double>(random.uniform(0, duration)));
    const std::vector<pid_t> workers = job.workers();
    kill(kills % 2 == 0 || workers.empty() ? job.id() : workers[0], SIGKILL);
    if (job.wait().status != 128 + SIGKILL) continue;  // it had finished
    ++kills;
    std::error_code absent;
    in_saves += std::ranges::any_of(fs::directory_iterator(folder_ / "run/checkpoints", absent),
                                    [](const auto& entry) { return entry.path().extension() == ".unfinished"; })
                    ? 1
                    : 0;
    const Finished rerun = train(recipe);
    ASSERT_EQ(rerun.status, 0) << rerun.err;
    ASSERT_EQ(distance(last_state("run"), last), 0) << rerun.err;
    ASSERT_EQ(distance(read_checkpoint(folder_ / "run/checkpoints/best.safetensors").weights, best), 0) << rerun.err;
  }
  std::cout << wanted << " kills, " << in_saves << " of them while a checkpoint was being written\n";
}

}  // namespace

}  // namespace fovea::test

#include "base/worker/worker.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/core/errors.hpp"
#include "base/worker/signals.hpp"
#include "support/program.hpp"
#include "support/refusal.hpp"

namespace fp8bench {
namespace {

using Kind = WorkerEvent::Kind;

[[noreturn]] void hang(Channel& /*channel*/) {
  while (true) pause();
}

TEST(Worker, CarriesAnyBytesInOrder) {
  const std::vector messages{std::string(), std::string("a\0\n", 3), std::string(3'000'000, 'x')};
  Worker worker([&](Channel& channel) {
    for (const std::string& message : messages) channel.send(message);
  });
  for (const std::string& message : messages) {
    const WorkerEvent event = next_event({&worker});
    EXPECT_EQ(event.kind, Kind::message);
    EXPECT_TRUE(event.text == message);
  }
  EXPECT_EQ(next_event({&worker}).kind, Kind::finished);
  EXPECT_FALSE(worker.running());
  EXPECT_EQ(next_event({&worker}).kind, Kind::idle);
}

TEST(Worker, SaysHowItEndedAfterItsLastMessage) {
  struct Ending {
    void (*end)();
    Kind kind;
    const char* text;
  };
  const std::vector<Ending> endings{
      {[] { throw InputError("bad file"); }, Kind::bad_input, "bad file"},
      {[] { throw CannotRun("no GPU"); }, Kind::failed, "no GPU"},
      {[] { throw std::bad_alloc(); }, Kind::failed, "out of host memory"},
      {[] { throw 7; }, Kind::failed, "unknown type"},
      {[] { _exit(0); }, Kind::died, "exited with status 0"},
      {[] { raise(SIGKILL); }, Kind::died, "signal 9"},
      {[] { raise(SIGTERM); }, Kind::died, "signal 15"},
      {[] { pause(); }, Kind::timed_out, "no answer within 0.1 s"},
      {[] { raise(SIGSTOP); }, Kind::timed_out, "was stopped"},
  };
  const SignalCatcher catcher;
  for (const Ending& ending : endings) {
    Worker worker([&](Channel& channel) {
      channel.send("last words");
      ending.end();
    });
    EXPECT_EQ(next_event({&worker}).text, "last words");
    if (ending.kind == Kind::timed_out) {
      ASSERT_EQ(next_event({&worker}, 0.1).kind, Kind::idle);
      worker.set_time_limit(0.1);
    }
    const WorkerEvent event = next_event({&worker});
    EXPECT_EQ(event.kind, ending.kind) << ending.text;
    EXPECT_PRED2(test::contains, event.text, ending.text);
    EXPECT_TRUE(test::has_ended(worker.pid()));
  }
}

TEST(Worker, OneThatHangsDelaysNoOther) {
  Worker hung(hang);
  Worker sound([](Channel& channel) {
    channel.send("here");
    hang(channel);
  });
  const WorkerEvent answer = next_event({&hung, &sound});
  EXPECT_EQ(answer.worker, 1U);
  EXPECT_EQ(answer.text, "here");
  hung.set_time_limit(0.01);
  const WorkerEvent timeout = next_event({&hung, &sound});
  EXPECT_EQ(timeout.worker, 0U);
  EXPECT_EQ(timeout.kind, Kind::timed_out);
  EXPECT_TRUE(sound.running());
}

TEST(Worker, OneThatNeverStopsTalkingStillTimesOutAndStarvesNoOther) {
  Worker chatty(
      [](Channel& channel) {
        while (true) channel.send("more");
      },
      0.1);
  Worker hung(hang, 0.05);
  int timeouts = 0;
  while (chatty.running() || hung.running()) {
    timeouts += next_event({&chatty, &hung}).kind == Kind::timed_out ? 1 : 0;
    usleep(100);
  }
  EXPECT_EQ(timeouts, 2);
}

TEST(Worker, DiesWithItsParent) {
  Worker parent([](Channel& channel) {
    const Worker child(hang);
    channel.send(std::to_string(child.pid()));
    hang(channel);
  });
  const pid_t child = std::stoi(next_event({&parent}).text);
  EXPECT_FALSE(test::has_ended(child));
  kill(parent.pid(), SIGKILL);
  EXPECT_TRUE(test::eventually([&] { return test::has_ended(child); }));
}

TEST(Worker, ASignalToTheWholeJobIsAnInterruptionNotADeath) {
  const SignalCatcher catcher;
  Worker worker([](Channel& channel) {
    channel.send("done so far");
    kill(getppid(), SIGTERM);
    raise(SIGTERM);
  });
  EXPECT_EQ(next_event({&worker}).text, "done so far");
  EXPECT_EQ(next_event({&worker}).kind, Kind::interrupted);
  EXPECT_EQ(caught_signal(), SIGTERM);
}

TEST(Signals, NohupIsRespected) {
  const auto before = std::signal(SIGHUP, SIG_IGN);
  {
    const SignalCatcher catcher;
    raise(SIGHUP);
    EXPECT_EQ(caught_signal(), 0);
  }
  std::signal(SIGHUP, before);
}

TEST(CallInWorker, ReturnsOrRethrows) {
  EXPECT_NE(call_in_worker([] { return std::to_string(getpid()); }, 60), std::to_string(getpid()));
  EXPECT_TRUE(
      test::refused([] { call_in_worker([]() -> std::string { throw InputError("bad"); }, 60); }, "bad"));
  EXPECT_THROW(call_in_worker([]() -> std::string { _exit(1); }, 60), CannotRun);
}

}  // namespace
}  // namespace fp8bench

// Users' code on a stack of its own. However it ends, control comes back to whoever resumed it.
//
// The first fibre takes over the process's signals, so fibres belong in a child process.
#pragma once

#include <ucontext.h>

#include <array>
#include <csignal>
#include <exception>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "sim/compiled/guarded_pages.h"

namespace cubesim {

// An address inside each call that is in progress, innermost first.
struct Frames {
  std::array<uintptr_t, 64> addresses;
  size_t count = 0;

  std::span<const uintptr_t> all() const { return {addresses.data(), count}; }
};

// An end other than a return.
struct Trap {
  enum Kind : uint8_t { kSignal, kStackOverflow, kExit, kEndless, kException };
  Kind kind;
  int number = 0;  // the signal, or the exit status
  uintptr_t address = 0;
  Frames frames;
};

class Fibre {
 public:
  // It is stopped after `patience` seconds of CPU time in which it neither suspends nor shows a sign of life.
  Fibre(std::function<void()> body, Bytes stack, double patience);
  Fibre(const Fibre&) = delete;
  Fibre& operator=(const Fibre&) = delete;
  ~Fibre();

  void resume();
  bool ended() const { return ended_; }
  double patience() const { return patience_; }
  const std::optional<Trap>& trap() const { return trap_; }
  const std::string& exception_text() const { return exception_text_; }

  // These are for its own code. Null on any other thread.
  static Fibre* current();
  [[noreturn]] static void exit(int status);
  void suspend();
  [[noreturn]] void abandon();
  void show_life() { ticks_ = 0; }
  // `frame` is __builtin_frame_address(0) in a function that users' code called.
  void walk(const void* frame, Frames& frames) const;

  // Threads and timers do not survive a fork. This is for our own forks only: one by users' code must stay
  // known as such, so that it ends with that code.
  static void after_fork();
  // The first few divisions by zero. The chip does not trap, so each gave 0, or as a remainder the dividend.
  static std::span<const uintptr_t> divisions_by_zero();

 private:
  static void catch_traps();
  static void start();
  static void on_signal(int signal, siginfo_t* details, void* context);
  [[noreturn]] void end_with(Trap trap, uintptr_t exact_address);

  std::function<void()> body_;
  GuardedPages stack_;
  double patience_;
  ucontext_t own_{}, resumer_{};
  volatile int ticks_ = 0;
  bool ended_ = false;
  std::optional<Trap> trap_;
  std::string exception_text_;
};

}  // namespace cubesim

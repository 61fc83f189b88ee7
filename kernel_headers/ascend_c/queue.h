// Queues: rings of buffers that pass from one pipe to another, with a flag forward and a flag back.
#pragma once

#include "ascend_c/pipe.h"

namespace AscendC {
namespace detail {

struct QueueEvents {
  HardEvent forward = HardEvent::MAX, backward = HardEvent::MAX;
};

constexpr QueueEvents events_of(TPosition source, TPosition destination) {
  using E = HardEvent;
  const Space from = space_of(source), to = space_of(destination);
  if (source == TPosition::VECIN && destination == TPosition::VECOUT) return {E::MTE2_MTE3, E::MTE3_MTE2};
  if (source == TPosition::TSCM || destination == TPosition::TSCM) return {};
  if (from == Space::kGm && to == Space::kUb) return {E::MTE2_V, E::V_MTE2};
  if (from == Space::kUb && to == Space::kGm) return {E::V_MTE3, E::MTE3_V};
  if (from == Space::kUb && to == Space::kUb) return {E::V_V, E::V_V};
  if (from == Space::kGm && to == Space::kL1) return {E::MTE2_MTE1, E::MTE1_MTE2};
  if (from == Space::kL1 && (to == Space::kL0a || to == Space::kL0b || to == Space::kBt))
    return {E::MTE1_M, E::M_MTE1};
  if (from == Space::kL1 && to == Space::kFb) return {E::MTE1_FIX, E::FIX_MTE1};
  if (from == Space::kL0c && to == Space::kGm) return {E::M_FIX, E::FIX_M};
  return {};
}

// The ends of a TQue at this position.
constexpr TPosition source_of(TPosition position) {
  switch (position) {
    case TPosition::VECOUT:
    case TPosition::VECCALC:
    case TPosition::CO1: return position;
    case TPosition::A2: return TPosition::A1;
    case TPosition::B2:
    case TPosition::C2PIPE2GM: return TPosition::B1;
    case TPosition::C2: return TPosition::C1;
    default: return TPosition::GM;
  }
}
constexpr TPosition destination_of(TPosition position) {
  if (position == TPosition::VECOUT) return TPosition::GM;
  return position == TPosition::CO1 ? TPosition::CO2 : position;
}

// What would hang the chip, or corrupt its queue, stops the block.
class Queue {
 public:
  Queue(QueueEvents events, int depth) : events_(events), depth_(depth) {}

  template <class T>
  LocalTensor<T> AllocTensor() {
    return LocalTensor<T>(allocate());
  }
  template <class T>
  bool EnQue(const LocalTensor<T>& tensor) {
    enqueue(tensor.address_.buffer);
    return true;
  }
  template <class T>
  LocalTensor<T> DeQue() {
    return LocalTensor<T>(dequeue());
  }
  template <class T>
  void FreeTensor(const LocalTensor<T>& tensor) {
    free(tensor.address_.buffer);
  }

  bool HasTensorInQue() const { return queued_ > 0; }
  bool VacantInQue() const { return queued_ < depth_; }
  int32_t GetTensorCountInQue() const { return queued_; }
  bool HasIdleBuffer() const { return next_free() >= 0; }

 private:
  friend TPipe;

  void restart(const Buffers& buffers) {
    buffers_ = buffers;
    next_ = oldest_ = queued_ = 0;
  }

  int next_free() const {
    for (int i = 0; i < buffers_.count; ++i) {
      const int index = (next_ + i) % buffers_.count;
      if (buffers_.first[index].state == QueueBuffer::kFree) return index;
    }
    return -1;
  }

  TBuffAddr whole(QueueBuffer& buffer) const {
    return {buffers_.position, buffer.address, buffer.bytes, &buffer};
  }

  TBuffAddr allocate() {
    buffers_.require_initialised();
    const int index = next_free();
    if (index < 0) {
      stop("deadlock", "AllocTensor would spin for ever: all %d of this queue's buffers are in use. %s",
           buffers_.count,
           queued_ > 0 ? "DeQue each tensor and then FreeTensor it, or give InitBuffer more buffers"
                       : "Call FreeTensor on each once it has been read, or give InitBuffer more buffers");
    }
    next_ = index + 1;
    QueueBuffer& buffer = buffers_.first[index];
    buffers_.pipe->await(events_.backward, buffer.backward_id);
    buffer.state = QueueBuffer::kTaken;
    return whole(buffer);
  }

  void require_taken(const QueueBuffer* buffer, const char* call) const {
    if (buffer == nullptr || buffer < buffers_.first || buffer >= buffers_.first + buffers_.count)
      stop("flag", "%s is given a tensor that is not this queue's. Get it from the same queue's AllocTensor",
           call);
    if (buffer->state == QueueBuffer::kQueued)
      stop("flag", "%s is given a tensor that is still in the queue. Call DeQue before using it", call);
    if (buffer->state == QueueBuffer::kFree)
      stop("flag", "%s is given a tensor that has been freed. Get another from AllocTensor", call);
  }

  void enqueue(QueueBuffer* buffer) {
    require_taken(buffer, "EnQue");
    if (!VacantInQue())
      stop("flag", "EnQue finds the queue full, at its depth of %d. Call DeQue first, or raise the depth",
           depth_);
    order_[(oldest_ + queued_++) % kMostBuffers] = static_cast<uint8_t>(buffer - buffers_.first);
    buffer->state = QueueBuffer::kQueued;
    buffer->forward_id = buffers_.pipe->signal(events_.forward);
  }

  TBuffAddr dequeue() {
    if (queued_ == 0)
      stop("flag", "DeQue finds the queue empty. Call EnQue on the tensor once it has been written");
    QueueBuffer& buffer = buffers_.first[order_[oldest_]];
    oldest_ = (oldest_ + 1) % kMostBuffers;
    --queued_;
    buffers_.pipe->await(events_.forward, buffer.forward_id);
    buffer.state = QueueBuffer::kTaken;
    return whole(buffer);
  }

  void free(QueueBuffer* buffer) {
    require_taken(buffer, "FreeTensor");
    buffer->state = QueueBuffer::kFree;
    buffer->backward = events_.backward;
    buffer->backward_id = buffers_.pipe->signal(events_.backward);
  }

  QueueEvents events_;
  int depth_;
  Buffers buffers_{TPosition::MAX};
  int next_ = 0;                      // where the search for a free buffer starts
  uint8_t order_[kMostBuffers] = {};  // a ring of the queued buffers
  int oldest_ = 0, queued_ = 0;
};

}  // namespace detail

template <TPosition kSource, TPosition kDestination, int32_t kDepth, auto kMask = 0>
class TQueBind : public detail::Queue {
  static constexpr detail::QueueEvents kEvents = detail::events_of(kSource, kDestination);
  static_assert(kDepth > 0, "cubesim does not have queues of depth 0");
  static_assert(kEvents.forward != HardEvent::MAX,
                "cubesim does not have a TQueBind between these positions");

 public:
  static constexpr TPosition kPosition =
      detail::space_of(kDestination) == detail::Space::kGm ? kSource : kDestination;

  TQueBind() : Queue(kEvents, kDepth) {}
};

template <TPosition kWhere, int32_t kDepth, auto kMask = 0>
class TQue : public TQueBind<detail::source_of(kWhere), detail::destination_of(kWhere), kDepth, kMask> {};

}  // namespace AscendC

// TPipe, which hands out a core's buffers and flag ids, and TBuf.
#pragma once

#include "ascend_c/sync.h"
#include "ascend_c/tensors.h"

namespace AscendC {

class TPipe;

namespace detail {

inline constexpr int kMostBuffers = 64;
inline constexpr TEventID kNoEvent = -1;

struct QueueBuffer {
  enum State : uint8_t { kFree, kTaken, kQueued };

  uint32_t address = 0, bytes = 0;
  State state = kFree;
  HardEvent backward = HardEvent::MAX;
  TEventID forward_id = kNoEvent,
           backward_id = kNoEvent;  // of flags that have been set, and have no wait yet
};

// What InitBuffer gives a TBuf or a queue.
struct Buffers {
  TPosition position;
  TPipe* pipe = nullptr;
  QueueBuffer* first = nullptr;
  int count = 0;

  void require_initialised() const {
    if (count == 0) stop("bounds", "This queue or TBuf has no buffers. Give it to TPipe::InitBuffer first");
  }
};

struct LivePipe {
  TPipe* pipe = nullptr;
};

}  // namespace detail

template <TPosition kPosition = TPosition::VECCALC>
class TBuf {
 public:
  template <class T>
  LocalTensor<T> Get() const {
    buffers_.require_initialised();
    return LocalTensor<T>(TBuffAddr{kPosition, address_, bytes_});
  }
  template <class T>
  LocalTensor<T> Get(uint32_t elements) const {
    return GetWithOffset<T>(elements, 0);
  }
  template <class T>
  LocalTensor<T> GetWithOffset(uint32_t elements, uint32_t byte_offset) const {
    buffers_.require_initialised();
    return LocalTensor<T>(kPosition, address_ + byte_offset, elements);
  }

 private:
  friend TPipe;
  detail::Buffers buffers_{kPosition};
  uint32_t address_ = 0, bytes_ = 0;  // a TBuf may outlive its pipe
};

class TPipe {
 public:
  TPipe() {
    InitSocState();
    Init();
  }
  TPipe(const TPipe&) = delete;
  TPipe& operator=(const TPipe&) = delete;
  ~TPipe() {
    if (!destroyed_) Destroy();
    TPipe*& live = detail::core_state<detail::LivePipe>().pipe;
    if (live == this) live = nullptr;
  }

  void Init() {
    clear();
    destroyed_ = false;
    detail::core_state<detail::LivePipe>().pipe = this;
    for (int id = 0; id < kPrimedIds; ++id) SetFlag<HardEvent::M_MTE1>(id);
  }
  void Destroy() {
    await_free_buffers();
    for (int id = 0; id < kPrimedIds; ++id) {
      WaitFlag<HardEvent::M_MTE1>(id);
      release_id(HardEvent::M_MTE1, id);
    }
    PipeBarrier<PIPE_ALL>();
    destroyed_ = true;
  }
  void Reset() {
    await_free_buffers();
    InitSocState();
    clear();
  }

  template <class Queue>
  bool InitBuffer(Queue& queue, uint8_t count, uint32_t bytes) {
    queue.restart(carve(queue.kPosition, count, bytes));
    return true;
  }
  template <TPosition kPosition>
  bool InitBuffer(TBuf<kPosition>& buffer, uint32_t bytes) {
    buffer.buffers_ = carve(kPosition, 1, bytes);
    buffer.address_ = buffer.buffers_.first->address;
    buffer.bytes_ = buffer.buffers_.first->bytes;
    return true;
  }

  TEventID FetchEventID(HardEvent event) const { return __builtin_ctzll(~ids_[static_cast<int>(event)]); }
  template <HardEvent kEvent>
  TEventID FetchEventID() const {
    return FetchEventID(kEvent);
  }
  template <HardEvent kEvent>
  TEventID AllocEventID() {
    return take_id(kEvent);
  }
  template <HardEvent kEvent>
  void ReleaseEventID(TEventID id) {
    release_id(kEvent, id);
  }

  // For the queues.
  TEventID signal(HardEvent event) {
    const TEventID id = take_id(event);
    detail::set_event(event, id);
    return id;
  }
  void await(HardEvent event, TEventID& id) {
    if (id == detail::kNoEvent) return;
    detail::wait_event(event, id);
    release_id(event, id);
    id = detail::kNoEvent;
  }

 private:
  // On a cube core the pipe holds these flags from M to MTE1 up for as long as it lives.
  static constexpr int kPrimedIds = detail::kOnCube ? 3 : 0;
  static constexpr int kMostIds = 63;  // the chip has 8, but that is found where a flag is set

  TEventID take_id(HardEvent event) {
    const TEventID id = FetchEventID(event);
    if (id == kMostIds) detail::stop("flag", "No id of this event is free. Release those that are done with");
    ids_[static_cast<int>(event)] |= uint64_t{1} << id;
    return id;
  }
  void release_id(HardEvent event, TEventID id) {
    ids_[static_cast<int>(event)] &= ~(uint64_t{1} << (id & 63));
  }

  void clear() {
    used_ = 0;
    for (uint32_t& address : next_) address = 0;
    for (uint64_t& ids : ids_) ids = 0;
    ids_[static_cast<int>(HardEvent::M_MTE1)] = (1 << kPrimedIds) - 1;
  }

  void await_free_buffers() {
    for (int i = 0; i < used_; ++i) await(buffers_[i].backward, buffers_[i].backward_id);
  }

  // Sizes are not checked here, as kernels claim more than they use. An access past the end is found.
  detail::Buffers carve(TPosition position, int count, uint32_t bytes) {
    if (used_ + count > detail::kMostBuffers)
      detail::stop("limit", "A TPipe has at most %d buffers, and this makes %d. Use fewer, larger ones",
                   detail::kMostBuffers, used_ + count);
    const detail::Buffers carved{position, this, buffers_ + used_, count};
    uint32_t& next = next_[static_cast<int>(detail::space_of(position))];
    const uint32_t size = AlignUp(bytes, ONE_BLK_SIZE);
    for (int i = 0; i < count; ++i, next += size) buffers_[used_++] = {next, size};
    return carved;
  }

  detail::QueueBuffer buffers_[detail::kMostBuffers];
  int used_ = 0;
  uint32_t next_[static_cast<int>(detail::Space::kNone) + 1];  // the first free address of each buffer
  uint64_t ids_[static_cast<int>(HardEvent::MAX)];             // a bit for each id in use
  bool destroyed_ = false;
};

}  // namespace AscendC

inline AscendC::TPipe* GetTPipePtr() {
  AscendC::TPipe* pipe = cubesim::cxx::core_state<AscendC::detail::LivePipe>().pipe;
  if (pipe == nullptr)
    cubesim::cxx::stop("scalar", "GetTPipePtr() finds no TPipe. Make one first in the kernel");
  return pipe;
}

// Unpacks what traces/timeline.cc recorded. A track is one pipe of one core, and has its items in order of time:
//   {kind: "work", start, end, done, place}   an instruction; its result can be used at `done`
//   {kind: "wait", start, end, place, stall, from, cause}   `cause` is the work that was the last to hold it back
//   {kind: "idle", start, end}   the pipe had nothing in its queue
const PIPE_ORDER = ["mte2", "mte1", "cube", "fixpipe", "vector", "mte3", "scalar"];
const trackName = (id) => `${coreName(id)} ${id.pipe}`;

function unpackWork(packed, places) {
  const items = [];
  let end = 0;
  for (let i = 0; i < packed.work.length; i += 4) {
    const [gap, length, latency, place] = packed.work.slice(i, i + 4);
    const start = end + gap;
    end = start + length;
    items.push({ kind: "work", start, end, done: end + latency, place: places[place] });
  }
  return items;
}

// `workAt(id, serial)` finds an instruction. Serial 0 is the start of the launch.
function unpackWaits(packed, places, workAt) {
  const items = [];
  const serials = packed.reasons.map(() => 0);
  let end = 0;
  for (let i = 0; i < packed.waits.length; i += 4) {
    const [gap, length, number, step] = packed.waits.slice(i, i + 4);
    const { place, stall, from, after } = packed.reasons[number];
    const start = end + gap;
    end = start + length;
    serials[number] += step;
    const causeOn = serials[number] > 0 ? after : undefined;
    items.push({ kind: "wait", start, end, place: places[place], stall, from, causeOn, cause: causeOn && workAt(after, serials[number]) });
  }
  return items;
}

function withIdleItems(items, from) {
  const all = [];
  let occupiedUntil = from;
  for (const item of items) {
    if (occupiedUntil < item.start) all.push({ kind: "idle", start: occupiedUntil, end: item.start });
    all.push(item);
    occupiedUntil = Math.max(occupiedUntil, item.done ?? item.end);
  }
  return all;
}

// Only what lies between the two cycles. Tracks are in the order in which they are drawn.
function unpackTracks(timeline, from, to) {
  const recorded = new Map(timeline.tracks.map((packed) => [trackName(packed.id), { packed, work: unpackWork(packed, timeline.places) }]));
  function workAt(id, serial) {
    const { packed, work } = recorded.get(trackName(id)) ?? {};
    const item = work?.[serial - packed.first_serial];
    return item?.start >= from ? item : undefined;
  }
  const tracks = [...recorded.values()].map(({ packed, work }) => {
    const inside = [...work, ...unpackWaits(packed, timeline.places, workAt)].filter((item) => item.start >= from && item.end <= to);
    inside.sort((a, b) => a.start - b.start || a.end - b.end);
    const track = { id: packed.id, items: withIdleItems(inside, Math.max(from, timeline.begin ?? 0)) };
    track.items.forEach((item, index) => Object.assign(item, { track, index }));
    return track;
  });
  const order = (a, b) => a.core - b.core || (a.vector ?? -1) - (b.vector ?? -1) || PIPE_ORDER.indexOf(a.pipe) - PIPE_ORDER.indexOf(b.pipe);
  return tracks.filter((track) => track.items.length > 0).sort((a, b) => order(a.id, b.id));
}

// The index of the first item that ends after the cycle, or the number of items.
function indexAfter(track, cycle) {
  let [low, high] = [0, track.items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (track.items[middle].end > cycle) high = middle;
    else low = middle + 1;
  }
  return low;
}

function itemAt(track, cycle) {
  const index = indexAfter(track, cycle);
  const [earlier, item] = [track.items[index - 1], track.items[index]];
  if (item?.start <= cycle) return item;
  return earlier?.done > cycle ? earlier : undefined;
}

const itemNear = (track, cycle) => track.items[Math.min(indexAfter(track, cycle), track.items.length - 1)];

// What an item leads back to: a wait to an instruction, an instruction to the wait or the work before it, and a
// pipe with nothing to do to whatever was keeping its scalar unit.
function causeOf(item, tracks) {
  if (item.kind === "wait") return item.cause;
  if (item.kind === "work") return item.track.items[item.index - 1];
  const scalar = tracks.find((track) => trackName(track.id) === trackName({ ...item.track.id, pipe: "scalar" }));
  if (!scalar || scalar === item.track) return undefined;
  const meanwhile = scalar.items.slice(indexAfter(scalar, item.start), indexAfter(scalar, item.end) + 1);
  return meanwhile.findLast((other) => other.kind !== "idle" && other.start < item.end);
}

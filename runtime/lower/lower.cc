#include "runtime/lower/lower.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "isa/text/tile_text.h"
#include "models/chip_file.h"
#include "runtime/lower/sections.h"
#include "runtime/schedule/decide.h"

namespace cubesim {
namespace {

// Rows of sums start on a sector, whatever the result's width.
constexpr int64_t kWorkspaceColumnUnit = 32;
// Sums go straight to UB only if they leave this much of it to work in.
constexpr Bytes kLeastStaging(int64_t{64} * 1024);

double work_of(const Product& product) {
  // A thin product costs about as much as one of 128 rows, because it must still read all of B.
  return static_cast<double>(product.batches() * std::max<int64_t>(product.m, 128)) *
         static_cast<double>(product.n) * static_cast<double>(product.k);
}

// Whether the fixpipe can write the result's type, and its fractals in the tiles that the user asks for.
bool fixpipe_can_store(const Product& product, const Target& target) {
  if (product.words && !target.chip.can_write(product.sum, product.out.type, true)) return false;
  if (!is_fractal(product.out.layout) || target.chip.any_types) return true;
  if (product.splits_channels()) return target.chip.takes(TypedUse::kChannelSplit, product.out.type);
  const int64_t line = line_elements(Space::kGm, product.out.type);
  const auto cuts_on_lines = [&](int64_t tile) { return tile % line == 0 || tile >= product.n; };
  const ScheduleRequest& request = target.request;
  return round_up(product.n, kFractalLines) % line == 0 && (!request.n || cuts_on_lines(request.n->l0)) &&
         (!request.core || cuts_on_lines(request.core->n));
}

Slots sums_in_ub(const Job& job, const Chip& chip) {
  if (!job.streams_to_vector() || !chip.routes[Space::kL0c][Space::kUb]) return {};
  const DType type = job.product.sum;
  const Bytes size = packed_size(type, *fractal_share(job.tiling.pass_m, chip).constant() *
                                           round_up(job.tiling.pass_n, line_elements(Space::kUb, type)));
  const Bytes capacity = chip.capacity[Space::kUb];
  const int64_t count =
      std::clamp<int64_t>((capacity - kLeastStaging).count() / size.count(), 0, kPassesInFlight);
  return {capacity - size * count, size, count};
}

void add_weight_ring(Plan& plan, Job& job, int64_t blocks, const Chip& chip) {
  if (!job.product.b.narrow || chip.routes[Space::kUb][Space::kL1]) return;
  const Matrix& wide = job.product.b.data;
  const Feed& feed = job.tiling.b;
  const bool turned = by_column(wide.layout);
  const int64_t pitch = round_up(turned ? feed.chunk : feed.width,
                                 ceil_div(chip.timing.aligned_pitch.count(), host_bytes(wide.type)));
  const Shape shape = {blocks, kWeightRingSlots, turned ? feed.width : feed.chunk, pitch};
  job.weight_ring = {.argument = plan.add_workspace("widened", wide.type, shape),
                     .type = wide.type,
                     .layout = wide.layout,
                     .rows = feed.chunk,
                     .cols = feed.width,
                     .pitch = pitch};
}

void add_workspace(Plan& plan, Job& job, int64_t blocks) {
  const Product& product = job.product;
  if (!job.ends_on_vector() || job.sums_in_ub.count > 0) return;
  const int64_t rows = job.reduces() ? product.m : job.tiling.pass_m;
  const int64_t cols = job.reduces() ? product.n : job.tiling.pass_n;
  const int64_t pitch = round_up(cols, kWorkspaceColumnUnit);
  const Shape shape = job.reduces() ? Shape{product.batches(), job.tiling.slices, rows, pitch}
                                    : Shape{blocks, kPassesInFlight, rows, pitch};
  job.workspace = {.argument = plan.add_workspace("sums", product.sum, shape),
                   .type = product.sum,
                   .rows = rows,
                   .cols = cols,
                   .pitch = pitch};
}

void place_hand_overs(Plan& plan, Job& job, int64_t blocks, const Chip& chip) {
  job.sums_in_ub = sums_in_ub(job, chip);
  add_workspace(plan, job, blocks);
  add_weight_ring(plan, job, blocks, chip);
}

std::set<std::string> names_in(const Plan& plan) {
  std::set<std::string> names;
  for (const Argument& argument : plan.arguments) names.insert(argument.name);
  return names;
}

// Nearly every vector instruction of ours works on the result of the one before it.
Body with_vector_barriers(Body body, const Chip& chip) {
  if (chip.ordered_vector_pipe) return body;
  Body spaced;
  for (Statement& statement : body) {
    if (auto* loop = std::get_if<For>(&statement.what))
      loop->body = with_vector_barriers(std::move(loop->body), chip);
    if (auto* branch = std::get_if<If>(&statement.what)) {
      branch->then = with_vector_barriers(std::move(branch->then), chip);
      branch->otherwise = with_vector_barriers(std::move(branch->otherwise), chip);
    }
    const auto* instruction = std::get_if<Instruction>(&statement.what);
    const bool computes = instruction != nullptr && instruction->def->sync == Sync::kNone &&
                          constant_part(*instruction).pipe == Pipe::kVector;
    spaced.push_back(std::move(statement));
    if (computes) spaced.push_back({.what = barrier(Pipe::kVector)});
  }
  return spaced;
}

// Passes share a kernel until one reads what another has written.
void add_pass_kernels(Program& program, const std::string& name, const std::vector<VectorPass>& passes,
                      const Plan& plan, const Target& target) {
  for (auto pass = passes.begin(); pass != passes.end();) {
    Builder out(names_in(plan));
    std::set<std::string> written;
    for (; pass != passes.end() && !written.contains(pass->from.argument); ++pass) {
      if (!written.empty()) out.add(barrier(Pipe::kAll));
      write_vector_pass(out, *pass, target.chip);
      written.insert(pass->to.argument);
    }
    program.kernels.push_back({.name = name + std::to_string(program.kernels.size()),
                               .blocks = target.cores,
                               .vector = with_vector_barriers(out.take(), target.chip)});
  }
}

Kernel product_kernel(const std::vector<Job>& jobs, int64_t blocks, const Plan& plan, const Chip& chip) {
  Builder cube(names_in(plan));
  Builder vector(names_in(plan));
  for (const Job& job : jobs) {
    // The next group lays out the buffers afresh.
    const bool follows = &job != jobs.data();
    if (follows) cube.add(barrier(Pipe::kAll));
    write_cube_job(cube, job, chip);
    if (!job.ends_on_vector() && !job.product.b.narrow) continue;
    if (follows) vector.add(barrier(Pipe::kAll));
    write_vector_job(vector, job, chip);
  }
  return {.name = "matmul",
          .blocks = blocks,
          .cube = cube.take(),
          .vector = with_vector_barriers(vector.take(), chip)};
}

// Just the product's own kernel: the passes before and after it take the same time under any schedule.
Program trial_program(const Plan& plan, const Product& product, const Schedule& schedule,
                      const Resources& resources) {
  Plan own{.arguments = plan.arguments};
  std::vector<Job> jobs = {{product, schedule, make_tiling(product, schedule, resources), 0}};
  const int64_t blocks = std::min<int64_t>(resources.cores, jobs[0].tiling.dealt());
  place_hand_overs(own, jobs[0], blocks, resources.chip);
  return {.arguments = own.arguments, .kernels = {product_kernel(jobs, blocks, own, resources.chip)}};
}

bool reads_address_tables(const Product& product) {
  const auto has_table = [](const Matrix& matrix) { return !matrix.table.empty(); };
  return std::ranges::any_of(std::array{product.a.data, product.b.data, product.a.side, product.b.side,
                                        product.bias, product.words, product.out},
                             has_table) ||
         std::ranges::any_of(product.steps, [&](const PlacedStep& step) {
           return has_table(step.view) || has_table(step.factor);
         });
}

Schedule schedule_of(const Plan& plan, const Product& product, const ScheduleRequest& request,
                     const Resources& share, const Target& target) {
  const Referee referee = [&](const Schedule& schedule) -> std::optional<Tiling> {
    try {
      return checked_tiling(product, schedule, target);
    } catch (const Refusal&) {
      return std::nullopt;
    }
  };
  const Stopwatch stopwatch = [&](const Product& trial, const Schedule& schedule, const Chip& chip) {
    return target.time(trial_program(plan, trial, schedule, {chip, share.cores, share.l1}), chip);
  };
  const bool can_be_timed = target.time && plan.products.size() == 1 && !reads_address_tables(product);
  return decide_schedule(product, request, share, referee, can_be_timed ? stopwatch : nullptr);
}

std::vector<Job> schedule_jobs(const Plan& plan, const Target& target) {
  double total_work = 0;
  for (const Product& product : plan.products) total_work += work_of(product);
  ScheduleRequest request = target.request;
  // PyPTO splits K only when asked, and groups would each stop all the cores to add up their slices.
  if (!request.split_k && (target.library == Library::kPypto || plan.products.size() > 1))
    request.split_k = 1;
  // Groups follow each other round the cores, so none but the last has a last wave.
  if (!request.split_tail && plan.products.size() > 1) request.split_tail = false;
  std::vector<Job> jobs;
  int64_t units = 0;
  for (const Product& product : plan.products) {
    Resources share = target.resources();
    share.cores = static_cast<int>(std::ceil(target.cores * (work_of(product) / total_work)));
    const Schedule schedule = schedule_of(plan, product, request, share, target);
    jobs.push_back({product, schedule, checked_tiling(product, schedule, target), units});
    units += jobs.back().tiling.dealt();
  }
  return jobs;
}

}  // namespace

Plan checked_plan(const Problem& problem, const Target& target) {
  for (const Gemm& gemm : problem.gemms)
    enforce(Stage::kGemm, {.chip = target.chip,
                           .library = target.library,
                           .call = target.call,
                           .problem = &problem,
                           .gemm = &gemm});
  Plan plan = make_plan(problem, target.chip);
  for (Product& product : plan.products) product.vector_stores = !fixpipe_can_store(product, target);
  return plan;
}

Tiling checked_tiling(const Product& product, const Schedule& schedule, const Target& target) {
  const Tiling tiling = make_tiling(product, schedule, target.resources());
  enforce(Stage::kSchedule, {.chip = target.chip,
                             .library = target.library,
                             .call = target.call,
                             .product = &product,
                             .schedule = &schedule,
                             .tiling = &tiling});
  return tiling;
}

Lowered lower(const Problem& problem, const Target& target) {
  Plan plan = checked_plan(problem, target);
  std::vector<Job> jobs = schedule_jobs(plan, target);
  const int64_t blocks =
      jobs.empty() ? 1 : std::min<int64_t>(target.cores, jobs.back().first_unit + jobs.back().tiling.dealt());
  Lowered lowered;
  for (Job& job : jobs) {
    place_hand_overs(plan, job, blocks, target.chip);
    lowered.products.push_back({job.product.gemm, job.schedule, job.tiling});
  }
  Program program{.arguments = plan.arguments};
  if (std::ranges::count(chip_names(), target.chip.name) > 0) program.chip = target.chip.name;
  add_pass_kernels(program, "prepare", plan.before, plan, target);
  program.kernels.push_back(product_kernel(jobs, blocks, plan, target.chip));
  add_pass_kernels(program, "finish", plan.after, plan, target);
  // Going through the text gives each instruction its line, and makes this the very program that --emit
  // saves.
  lowered.program = parse_tile(print_tile(program), "matmul.tile");
  return lowered;
}

}  // namespace cubesim

#include "traces/totals.h"

namespace cubesim {
namespace {

using Values = std::map<std::string, std::string>;

Values sorted(const google::protobuf::Map<std::string, std::string>& values) {
  return {values.begin(), values.end()};
}

int64_t count_of(const Report& row) { return row.has_count() ? row.count() : 1; }

int64_t plus_times(int64_t total, int64_t count, int64_t each) {
  return count > 0 && each > (INT64_MAX - total) / count ? INT64_MAX : total + count * each;
}

}  // namespace

double counted_us(const Report& row) { return static_cast<double>(count_of(row)) * row.time_us(); }

void Totals::add(const Report& row) {
  const int64_t count = count_of(row);
  cycles_ = plus_times(cycles_, count, row.cycles());
  time_us_ += counted_us(row);
  flops_ = plus_times(flops_, count, row.flops());
  real_flops_ += static_cast<double>(count) * static_cast<double>(row.flops());
  for (const auto& [path, bytes] : row.traffic()) traffic_[path] = plus_times(traffic_[path], count, bytes);
}

void add_points(pb::Sweep& sweep) {
  pb::Summary& summary = *sweep.mutable_summary();
  if (summary.varied().empty()) return;
  std::map<Values, std::pair<pb::Point*, Totals>> points;
  for (const Report& row : sweep.rows()) {
    auto& [point, totals] = points[sorted(row.point())];
    if (point == nullptr) {
      point = summary.add_points();
      *point->mutable_values() = row.point();
    }
    point->set_rows(point->rows() + 1);
    point->set_ok(point->ok() + (is_ok(row) ? 1 : 0));
    if (row.has_layer()) (*point->mutable_time_us_by_layer())[row.layer()] += counted_us(row);
    totals.add(row);
  }
  for (const auto& [values, entry] : points) entry.second.write_to(*entry.first);
}

Points::Points(const pb::Summary& summary) {
  for (const pb::Point& point : summary.points()) by_values_[sorted(point.values())] = &point;
}

const pb::Point& Points::of(const Report& row) const { return *by_values_.at(sorted(row.point())); }

std::string point_suffix(const std::string& field, const std::string& value) {
  return " " + field + "=" + value;
}

std::string name_without_point(const Report& row, const pb::Summary& summary) {
  size_t length = row.name().size();
  for (const std::string& field : summary.varied())
    length -= point_suffix(field, row.point().at(field)).size();
  return row.name().substr(0, length);
}

}  // namespace cubesim

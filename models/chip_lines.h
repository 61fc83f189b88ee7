// The lines of a chip file that may repeat: products, outputs, routes, alignments, the types of each use, and
// the vector unit's costs and types.
#pragma once

#include "models/chip.h"
#include "models/chip.pb.h"

namespace cubesim {

// Each checks one line and adds it to `core`. A route's rates may name fields of `fields`.
void add_line(const pb::Product& line, const pb::Chip& fields, CoreSpec& core);
void add_line(const pb::Output& line, const pb::Chip& fields, CoreSpec& core);
void add_line(const pb::Route& line, const pb::Chip& fields, CoreSpec& core);
void add_line(const pb::Alignment& line, const pb::Chip& fields, CoreSpec& core);
void add_line(const pb::Types& line, const pb::Chip& fields, CoreSpec& core);
void add_line(const pb::VectorCost& line, const pb::Chip& fields, CoreSpec& core);
void add_line(const pb::VectorType& line, const pb::Chip& fields, CoreSpec& core);

// Calls visit(field's name, its lines) for each of those kinds.
template <class Fields, class Visit>
void for_each_kind_of_line(Fields& fields, Visit&& visit) {
  visit("product", fields.product());
  visit("output", fields.output());
  visit("route", fields.route());
  visit("alignment", fields.alignment());
  visit("types", fields.types());
  visit("vector_cost", fields.vector_cost());
  visit("vector_type", fields.vector_type());
}

// The products of a chip with `any_types`.
std::vector<ProductKind> every_product();

}  // namespace cubesim

#include "isa/pto/pto.h"
#include "isa/text/program_pb.h"
#include "isa/text/tile_text.h"
#include "models/chip_file.h"
#include "tests/support.h"

namespace cubesim {
namespace {

TEST(ProgramText, RoundTripsThroughTextAndProtobuf) {
  const std::string emitted =
      matmul_verb(
          flags(
              "--chip 950pr --a 3x40x200 --b 200x70 --mx --bias 70 --activation clamp:-1.5,2 --timing-only"))
          .source;
  for (const std::string& text : {example("gemm.tile"), example("copy.tile"), emitted}) {
    const Program program = parse_tile(text, "p.tile");
    const std::string printed = print_tile(program);
    EXPECT_EQ(print_tile(parse_tile(printed, "p.tile")), printed);
    const Program decoded = decode_program(encode_program(program), "p.pb");
    EXPECT_EQ(print_tile(decoded), printed);
    EXPECT_EQ(decoded.kernels[0].cube.back().line, program.kernels[0].cube.back().line);
  }
}

TEST(ProgramText, ExpressionsFollowC) {
  const Program program = parse_tile(
      "const X = 2 + 3 * 4 - -7 / 2 + ceil_div(7, 2) + (1 < 2 && 0 || 5 % 3 == 2)\nkernel k() blocks X {}",
      "p.tile");
  EXPECT_TRUE(program.kernels[0].blocks.is(2 + 12 + 3 + 4 + 1));
}

TEST(ProgramText, ErrorsGiveThePlaceAndTheCause) {
  for (const auto& [line, wanted] :
       {std::pair("  laod l1[0]:f16[16,16] <- a[0,0]", "p.tile:2:3: unknown instruction 'laod'"),
        {"  load l1[0]:f17[16,16] <- a[0,0]", "p.tile:2:14: unknown type 'f17'"},
        {"  load l0a[0]:f16[16,16] <- a[0,0]", "p.tile:2:3: load does not go from gm to l0a"},
        {"  load l1[0]:f16[16,16] <- a[0]", "an index for each axis"},
        {"  load l1[i]:f16[16,16] <- a[0,0]", "p.tile:2: 'i' is not defined"},
        {"  load ub[0]:f16[16,16] <- a[0,0]", "a cube core has no UB"},
        {"  set_flag mte2 -> mte1", "expected ',' before the end of the line"},
        {"  let x = ((((((((((((((((((((((((((((((((((((((((((1", "nests past the limit"}}) {
    const std::string text = std::string("kernel k(a: f16[16,16]) {\n") + line + "\n}";
    EXPECT_THAT(complaint([&] { parse_tile(text, "p.tile"); }), HasSubstr(wanted));
  }
  EXPECT_THAT(complaint([] { parse_tile("kernel a() {}\n/* kernel b() {}", "p.tile"); }),
              HasSubstr("p.tile:2:1: this comment is never closed"));
  EXPECT_THAT(complaint([] { parse_tile("version 2", "p.tile"); }), HasSubstr("upgrade cubesim"));
  EXPECT_THAT(complaint([] { decode_program("junk", "p.pb"); }),
              HasSubstr("p.pb: this is not a whole cubesim program"));
}

CoreSpec chip_for(const std::string& named) { return ChipFile::load(named.empty() ? "910b2" : named).chip(); }

TEST(Pto, ReadsGeneralMlirSyntax) {
  const Program program = parse_pto(R"(#here = loc("k.py":1:1)
!mat = !pto.tile_buf<mat, 16x32xf16, blayout=col_major, slayout=row_major>
module @m attributes {pto.target_arch = "a5", note = "}{"} {
  func.func private @other() { pto.tpush
    return }
  func.func @k(%p: !pto.ptr<f16> {llvm.noalias} loc(#here), %n: index) {
    %c0 = arith.constant 0 : index loc(#here)
    %c1 = arith.constant 1 : index
    %c32 = arith.constant 32 : index
    %v = pto.make_tensor_view %p, shape = [%n, %c32],
        strides = [%c32, %c1] : !pto.tensor_view<?x?xf16>
    %t = pto.alloc_tile : !mat
    %r:2 = scf.for %i = %c0 to %n step %c32 iter_args(%x = %c0, %y = %c1) -> (index, index) {
      %w = pto.partition_view %v, offsets = [%i, %c0], sizes = [%c32, %c32] : !pto.tensor_view<?x?xf16>
      "pto.tload"(%w, %t) : (!pto.partition_tensor_view<32x32xf16>, !mat) -> ()
      scf.yield %y, %x : index, index
    } {pto.unroll}
    return loc(#here)
  } loc(#here)
})",
                                    "k.pto", "", chip_for);
  EXPECT_EQ(program.chip, "950pr");
  EXPECT_TRUE(program.kernels[0].inferred_sync);
  EXPECT_THAT(print_tile(program), HasSubstr("kernel k(p: f16[n, 32]"));
  std::vector<int> lines;
  for_each_instruction(program.kernels[0].cube,
                       [&](const Instruction& /*load*/, int line) { lines.push_back(line); });
  EXPECT_EQ(lines, std::vector{15});
}

TEST(Pto, RefusesWhatIsOutsideTheSubsetByNameAndLine) {
  const auto refusal = [](const std::string& op) {
    return complaint([&] { parse_pto("func.func @k() {\n" + op + "\nreturn\n}", "k.pto", "", chip_for); });
  };
  EXPECT_THAT(refusal("pto.section.simt { }"),
              HasSubstr("k.pto:2: the operation 'pto.section.simt' is outside"));
  EXPECT_THAT(refusal("%t = pto.alloc_tile : !pto.tile_buf<reg, 16x16xf16>"),
              HasSubstr("k.pto:2: a 'reg' tile is outside"));
}

}  // namespace
}  // namespace cubesim

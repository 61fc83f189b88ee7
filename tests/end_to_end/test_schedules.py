"""The walk over the result, schedules in other libraries' terms, and `tune` on a program."""

from command import EXAMPLES, refusal, report

TILES = "--tile-m 128 --tile-n 256 --tile-k 64,256 --timing-only"


def matmul(flags):
    return report("matmul", *flags.split())


def test_a_split_tail_shortens_the_last_wave():
    # 25 blocks on 24 cores take two waves, and the second is one block. Its pieces would take turns at lines.
    problem = f"--m 640 --n 1280 --k 4096 --l2 warm --set shared_line_cycles=0 {TILES} --split-tail"
    assert matmul(f"{problem} on")["cycles"] < 0.8 * matmul(f"{problem} off")["cycles"]


def test_bands_that_turn_back_find_their_columns_in_l2():
    problem = f"--m 2048 --n 8192 --k 1024 --set l2_mib=12 {TILES} --swizzle 4 --turn-back"
    assert matmul(f"{problem} on")["l2_hit_rate"] > matmul(f"{problem} off")["l2_hit_rate"]


def test_the_default_is_the_same_for_any_threads_and_its_flags_reproduce_it():
    problem = "--m 700 --n 900 --k 3000 --timing-only"
    one, two = (matmul(f"{problem} --threads {count}") for count in (1, 2))
    assert one["schedule"] == two["schedule"]
    assert matmul(f"{problem} {one['schedule']}")["cycles"] == one["cycles"]


def test_the_schedule_in_other_terms():
    result = matmul(f"--m 1024 --n 1024 --k 1024 {TILES} --swizzle 3 --turn-back on")
    assert result["pypto_schedule"] == "pypto.set_cube_tile_shapes([128, 128], [64, 256], [256, 256])"
    assert result["catlass_schedule"] == (
        "using L1TileShape = GemmShape<128, 256, 256>; using L0TileShape = GemmShape<128, 256, 64>; "
        "using BlockScheduler = GemmIdentityBlockSwizzle<3, 0>;")


def tune(flags, status=0):
    sizes = "--arg m=256 --arg n=512 --arg k=512 --expect c=matmul(a,b) --budget 600"
    return report("tune", EXAMPLES / "gemm.tile", *f"{sizes} {flags}".split(), status=status)


def test_tune_discards_variants_with_findings():
    # Two L0 tiles of b that are 128 deep would need twice L0B.
    tuned = tune("--vary TK0=32,64,128 --vary blocks=1,4")
    assert tuned["tried"] == 6
    assert {one["flags"] for one in tuned["discarded"]} == {f"--arg TK0=128 --blocks {count}" for count in (1, 4)}
    assert tuned["best"][0]["flags"].endswith("--blocks 4")


def test_tune_fails_when_no_variant_is_sound():
    assert tune("--vary TK0=128,256", status=1)["best"] == []


def test_tune_refuses_a_name_that_the_program_lacks():
    assert "TILE" in refusal("tune", EXAMPLES / "gemm.tile", "--vary", "TILE=1,2")

"""A Hugging Face config.json as a workload. The figures are those that each model's makers published."""

import json
import random
import re
import resource

import pytest
from command import EXAMPLES, cubesim, refusal, report


def config(architecture, layers, hidden, width, heads, kv_heads, vocabulary, **more):
    return {"architectures": [f"{architecture}ForCausalLM"], "num_hidden_layers": layers, "hidden_size": hidden,
            "intermediate_size": width, "num_attention_heads": heads, "num_key_value_heads": kv_heads,
            "vocab_size": vocabulary, "torch_dtype": "bfloat16", **more}


def example(name):
    return json.loads((EXAMPLES / "models" / f"{name}.json").read_text())


LATENT = {"kv_lora_rank": 512, "qk_nope_head_dim": 128, "qk_rope_head_dim": 64, "v_head_dim": 128}
DENSE = config("Llama", 3, 64, 192, 8, 2, 1000)
SPARSE = config("Mixtral", 2, 64, 96, 4, 2, 256, num_local_experts=8, num_experts_per_tok=2)


@pytest.fixture
def path(tmp_path):
    def write(keys):
        (tmp_path / "config.json").write_text(json.dumps(keys, indent=1))
        return tmp_path / "config.json"
    return write


def shapes(sweep):
    """Each row's M, N, K and count, from what was run."""
    return {row["name"].split()[0]: (m, n, row["flops"] // (2 * m * n), row["count"])
            for row in sweep["rows"] for m, n in [row["output_shape"]]}


# What no product holds: in each layer the norms and biases, and then the embedding, and the last norm.
@pytest.mark.parametrize("keys, in_each_layer, more, published", [
    (config("Llama", 32, 4096, 14336, 32, 8, 128256), 2 * 4096, 0, 8_030_261_248),
    (config("Mistral", 32, 4096, 14336, 32, 8, 32000), 2 * 4096, 0, 7_241_732_096),
    (config("Qwen2", 28, 3584, 18944, 28, 4, 152064), 2 * 3584 + 4608, 0, 7_615_616_512),
    (example("qwen3-32b"), 2 * 5120 + 2 * 128, 0, 32_762_123_264),
    (config("Mixtral", 32, 4096, 14336, 32, 8, 32000, num_local_experts=8, num_experts_per_tok=2),
     2 * 4096, 0, 46_702_792_704),
    (config("Qwen2Moe", 24, 2048, 5632, 16, 16, 151936, num_experts=60, num_experts_per_tok=4,
            moe_intermediate_size=1408, shared_expert_intermediate_size=5632), 5 * 2048, 0, 14_315_784_192),
    (config("Qwen3Moe", 48, 2048, 6144, 32, 4, 151936, head_dim=128, num_experts=128, num_experts_per_tok=8,
            moe_intermediate_size=768, mlp_only_layers=[]), 2 * 2048 + 2 * 128, 0, 30_532_122_624),
    (config("DeepseekV2", 27, 2048, 10944, 16, 16, 102400, **LATENT, q_lora_rank=None, n_routed_experts=64,
            n_shared_experts=2, num_experts_per_tok=6, moe_intermediate_size=1408, first_k_dense_replace=1),
     2 * 2048 + 512, 0, 15_706_484_224),
    (example("deepseek-v3"), 2 * 7168 + 1536 + 512, 58 * 256, 671_026_419_200),
], ids=lambda value: value["architectures"][0] if isinstance(value, dict) else "")
def test_the_rows_hold_the_published_number_of_weights(path, keys, in_each_layer, more, published):
    sweep = report("sweep", path(keys), "--timing-only", "--tile-m", 16, "--tile-n", 256, "--tile-k", "64,256")
    experts = keys.get("num_local_experts") or keys.get("num_experts") or keys.get("n_routed_experts")
    weights = sum(n * k * count * (experts if name.startswith("experts.") else 1)
                  for name, (_, n, k, count) in shapes(sweep).items())
    left_out = keys["num_hidden_layers"] * in_each_layer + (keys["vocab_size"] + 1) * keys["hidden_size"] + more
    assert weights == sweep["summary"]["weights"] == published - left_out


def test_a_dense_model_is_split_as_vllm_splits_it(path):
    assert shapes(report("sweep", path(DENSE), "--tokens", 5, "--tp", 2)) == {
        "qkv_proj": (5, 32 + 2 * 8, 64, 3), "o_proj": (5, 64, 32, 3), "gate_up_proj": (5, 192, 64, 3),
        "down_proj": (5, 64, 96, 3), "lm_head": (5, 512, 64, 1)}
    # Four devices share each key-value head.
    assert shapes(report("sweep", path(DENSE), "--tp", 8))["qkv_proj"] == (1, 8 + 2 * 8, 64, 3)


def test_latent_attention_and_experts_are_split_as_vllm_splits_them():
    sweep = report("sweep", EXAMPLES / "models" / "deepseek-v3.json", "--tokens", 2, "--tp", 32, "--timing-only")
    assert shapes(sweep) == {
        "fused_qkv_a_proj": (2, 1536 + 512 + 64, 7168, 61), "q_b_proj": (2, 4 * 192, 1536, 61),
        "kv_b_proj": (2, 4 * 256, 512, 61), "o_proj": (2, 7168, 4 * 128, 61), "gate_up_proj": (2, 1152, 7168, 3),
        "down_proj": (2, 7168, 576, 3), "router": (2, 256, 7168, 58), "experts.gate_up_proj": (16, 128, 7168, 58),
        "experts.down_proj": (16, 7168, 64, 58), "shared_experts.gate_up_proj": (2, 128, 7168, 58),
        "shared_experts.down_proj": (2, 7168, 64, 58), "lm_head": (2, 4040, 7168, 1)}
    assert "multi-token prediction" in sweep["summary"]["notes"][-1]


def test_which_layers_have_experts(path):
    keys = config("Qwen3Moe", 9, 64, 96, 4, 2, 64, num_experts=4, num_experts_per_tok=2, moe_intermediate_size=32,
                  decoder_sparse_step=2, mlp_only_layers=[0, 3])
    found = shapes(report("sweep", path(keys)))
    assert (found["router"][3], found["down_proj"][3]) == (len([1, 5, 7]), 6)


def test_the_devices_together_hold_each_weight_once(path):
    draw = random.Random(1)
    for _ in range(6):
        devices = draw.choice([2, 4, 8])
        kv_heads = devices * draw.randint(1, 2)
        keys = config("Qwen3", draw.randint(1, 9), 16 * draw.randint(1, 6), devices * draw.randint(1, 20),
                      kv_heads * draw.randint(1, 3), kv_heads, 64 * draw.randint(1, 5), head_dim=draw.choice([8, 16]))
        whole, part = (report("sweep", path(keys), "--timing-only", "--tp", tp)["summary"] for tp in (1, devices))
        assert (whole["weights"], whole["flops"]) == (devices * part["weights"], devices * part["flops"])


def test_routing_is_seeded_and_a_token_takes_no_expert_twice(path):
    def experts_read(keys, *flags):
        sweep = report("sweep", path(keys), "--filter", "experts.down", "--timing-only", *flags)
        tensors = {tensor["name"]: tensor for tensor in sweep["rows"][0]["tensors"]}
        return tensors["b"]["hbm_read"] / (256 * 256 * 2)

    keys = {**SPARSE, "hidden_size": 256, "intermediate_size": 256}
    assert experts_read({**keys, "num_experts_per_tok": 7}) == 7
    assert experts_read(keys, "--tokens", 100) == 8
    drawn = [experts_read(keys, "--tokens", 4, "--seed", seed) for seed in (0, 1, 2, 3, 4, 0)]
    assert drawn[0] == drawn[-1] and len(set(drawn)) > 1


def test_each_number_of_tokens_has_a_total_by_kind_of_layer(path):
    sweep = report("sweep", path(SPARSE), "--tokens", "1,20,1")
    assert [point["values"] for point in sweep["summary"]["points"]] == [{"tokens": 1}, {"tokens": 20}]
    assert sweep["summary"]["over_alternatives"] and sweep["summary"]["compared"] == 12
    point = sweep["summary"]["points"][1]
    time = {row["name"]: row["time_us"] for row in sweep["rows"]}
    assert point["time_us_by_layer"] == pytest.approx({
        "attention": 2 * (time["qkv_proj tokens=20"] + time["o_proj tokens=20"]),
        "router": 2 * time["router tokens=20"], "head": time["lm_head tokens=20"],
        "experts": 2 * (time["experts.gate_up_proj tokens=20"] + time["experts.down_proj tokens=20"])})
    assert point["time_us"] == pytest.approx(sum(point["time_us_by_layer"].values()))
    text = cubesim("sweep", path(SPARSE), "--tokens", "1,20").stdout
    assert re.search(rf"^ +20 +{point['time_us']:.2f} .* {time['lm_head tokens=20']:.2f}$", text, re.MULTILINE)
    assert "Left out: attention itself" in text and "2 of the 8 experts, uniformly, with --seed 0" in text


@pytest.mark.parametrize("flags, layers, head", [
    ("", "bf16 -> bf16", "bf16"), ("--dtype f16", "f16 -> f16", "f16"), ("--dtype s8", "s8 -> s32", "bf16"),
    ("--dtype s8 --quantise", "s8 -> bf16", "bf16"), ("--b-dtype s4 --group-size 32", "bf16 x s4 -> bf16", "bf16"),
    ("--a-dtype f16 --b-dtype s8 --quantise", "f16 x s8 -> f16", "f16"),
    ("--a-dtype s8 --b-dtype s4 --quantise", "s8 x s4 -> bf16", "bf16"),
    ("--chip 950pr --mx", "MX e4m3 -> bf16", "bf16"), ("--chip 950pr --dtype e4m3", "e4m3 -> bf16", "bf16"),
])
def test_type_flags_apply_to_the_layers_but_not_to_the_router_or_the_head(path, flags, layers, head):
    keys = {**SPARSE, "intermediate_size": 128, "attention_bias": True}
    rows = report("sweep", path(keys), "--tokens", 3, *flags.split())["rows"]
    types = [re.sub(r" (\d+x\d+x\d+|\d+ groups)", "", row["operation"]) for row in rows]
    assert types == [layers, layers, f"{head} -> {head}", layers, layers, f"{head} -> {head}"]
    assert all(row["verification"]["passed"] for row in rows)


def test_what_is_assumed_or_not_applied_is_said(path):
    keys = {**DENSE, "torch_dtype": None, "num_key_value_heads": None, "quantization_config": {"bits": 4}}
    told = cubesim("sweep", path(keys), "--list").stderr
    assert all(key in told for key in ("torch_dtype", "num_key_value_heads", "quantization_config"))


@pytest.mark.parametrize("changes, flags, message", [
    ({"architectures": ["MambaForCausalLM"]}, "", "config.json:2: the architecture 'MambaForCausalLM' is unknown"),
    ({"architectures": None, "model_type": "gpt2"}, "", "'gpt2' is unknown"),
    ({"architectures": None}, "", "there is no 'architectures'"),
    ({}, "--tp 3", "--tp 3 does not divide the 8 attention heads; use one of 1, 2, 4, 8"),
    ({"num_attention_heads": 12, "num_key_value_heads": 4, "head_dim": 8}, "--tp 6", "the 4 key-value heads"),
    ({"intermediate_size": 100}, "--tp 8", "the MLP's width of 100; use one of 1, 2, 4\n"),
    ({"hidden_size": None}, "", "'hidden_size' is missing"),
    ({"hidden_size": "wide"}, "", "config.json:6: 'hidden_size' is \"wide\""),
    ({"num_hidden_layers": 10**12}, "", "from 1 to 1024"), ({"num_attention_heads": 0}, "", "from 1 to 4096"),
    ({"hidden_size": 65}, "", "add head_dim"), ({"torch_dtype": "q4"}, "", "'q4'"),
    ({}, "--tokens 0", "--tokens is '0'"), ({}, "--tokens 1,024", "thousands comma"),
    ({}, "--tokens 2000000", "limit of 1048576"), ({}, "--m 4", "drop --m"),
    ({}, "--weight-scales 1x64", "use --quantise"), ({}, "--vary tokens=1,2", "use --tokens"),
])
def test_refusals(path, changes, flags, message):
    assert message in refusal("sweep", path({**DENSE, **changes}), *flags.split())


@pytest.mark.parametrize("flags, message", [(",2000000", "limit of 1048576"), (" --max-rows 100", "more rows")])
def test_all_numbers_of_tokens_are_checked_before_any_is_routed(path, flags, message):
    # To route these takes 10**10 draws, so a run that began on them would be killed.
    keys = {**SPARSE, "num_local_experts": 64, "num_experts_per_tok": 48}
    tokens = ",".join(str(2**20 - less) for less in range(255))
    assert message in refusal("sweep", path(keys), *f"--tokens {tokens}{flags}".split(),
                              preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (10, 10)))


@pytest.mark.parametrize("text, message", [
    ('{\n"a": 1,\n', "config.json:3: this is not whole JSON"), ("", "not whole JSON"),
    ('{"a": 1e999}', "cannot be read"), ("[" * 40 + "1" + "]" * 40, "there is no 'architectures'"),
    ("[" * 41 + "1" + "]" * 41, "config.json: it nests past the limit of 40"),
    ("[" * 10**5 + "]" * 10**5, "nests past the limit of 40"), (" " * 2**24 + "{}", "the limit of 16 MiB"),
], ids=["cut", "empty", "overflow", "deepest", "too deep", "far too deep", "too large"])
def test_json_that_is_no_config(tmp_path, text, message):
    (tmp_path / "config.json").write_text(text)
    assert message in refusal("sweep", tmp_path / "config.json")


def test_tokens_are_only_for_a_model():
    assert "--tokens is for a model" in refusal("sweep", EXAMPLES / "layers.csv", "--tokens", 4)

"""What this machine's processor offers."""

from functools import cache
from typing import NamedTuple


class Processor(NamedTuple):
    """The system, the processor and its features, as LLVM spells them."""

    triple: str
    name: str
    features: str


@cache
def processor() -> Processor | None:
    """This processor, or None where LLVM is absent or may not make executable memory."""
    try:
        from llvmlite import binding

        binding.check_jit_execution()
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        features = binding.get_host_cpu_features().flatten()
    except ImportError, OSError, RuntimeError:
        return None
    return Processor(binding.get_process_triple(), binding.get_host_cpu_name(), features)


def has_avx512() -> bool:
    """Whether there is AVX-512, whose registers hold 32 cache lines where AVX2's hold 8."""
    found = processor()
    return found is not None and "+avx512f" in found.features.split(",")


def has_pair_products() -> bool:
    """Whether one instruction multiplies many pairs of int16, as on x86 from AVX2 on."""
    found = processor()
    return found is not None and "+avx2" in found.features.split(",")

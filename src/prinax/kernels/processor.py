"""What this machine's processor offers."""

from functools import cache

from llvmlite import binding


@cache
def processor() -> tuple[str, str]:
    """The processor's name and features, as LLVM spells them."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()


def is_roomy() -> bool:
    """AVX-512 has registers for 32 cache lines, not 8, and comes with larger caches."""
    return "+avx512f" in processor()[1].split(",")

"""Optimises a kernel and all that it calls as one program, once.

By itself numba optimises each function and turns it into machine code, and does both again within each caller, and
within each caller's caller.
"""

from types import SimpleNamespace
from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """Only enough to make it small, since the whole program is optimised later."""
        module.data_layout = self._codegen._data_layout
        passes, builder = llvm.create_new_function_pass_manager(), self._codegen._pass_builder()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        for function in module.functions:
            if not function.is_declaration:
                passes.run(function, builder)


class _Program(_Library):
    def _optimize_final_module(self) -> None:
        """Loops are not unrolled. Most are short, and unrolled they would no longer fit the processor's cache.

        numba makes a loop of `x ** 2` too, so kernels write `np.square(x)`.
        """
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:  # A private callee loses the arguments it does not use.
                function.linkage = llvm.Linkage.internal
        tuning = llvm.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_vectorization, tuning.slp_vectorization = True, False
        tuning.loop_unrolling = tuning.loop_interleaving = False
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


class _Part(_Library):
    """Only ever linked into a program, so it needs neither machine code nor an environment to run in."""

    codegen = SimpleNamespace(set_env=lambda *_: None)

    def add_ir_module(self, module: Any) -> None:
        """One huge function takes much longer to optimise than its parts, so a call stays a call unless it says so."""
        for function in module.functions:
            if not function.is_declaration and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, _: str) -> int:
        self._ensure_finalized()
        return 0


class ProgramCompiler(Compiler):  # type: ignore[misc]
    """For a kernel that Python calls."""

    library: type[_Library] = _Program

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class PartCompiler(ProgramCompiler):
    """For a kernel that only other kernels call."""

    library = _Part

"""Packing native operators, and each check of the resolver."""

import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import pytest

import einloom
from einloom import ops
from einloom.ops import SystemLibrary

DATA = Path(__file__).parent / "data"
INCLUDE = Path(__file__).parents[2] / "include"


class Probe:
    """A freshly built and packed operator, whose constructor leaves a mark."""

    def __init__(self, folder, *flags):
        folder.mkdir()
        self.mark, self.binary = folder / "mark", folder / "libprobe.so"
        self.compile(self.binary, "-shared", *flags)
        self.manifest = ops.pack(self.binary, "probe")

    def compile(self, output, *flags):
        command = ["cc", "-fPIC", f"-I{INCLUDE}", f'-DMARK="{self.mark}"', DATA / "probe.c"]
        subprocess.run([*command, *flags, "-o", output], check=True)

    def edit(self, **fields):
        self.manifest.write_text(json.dumps(json.loads(self.manifest.read_text()) | fields))

    def digest(self):
        return hashlib.sha256(self.binary.read_bytes()).hexdigest()

    def assert_refused(self, error, match, **options):
        for function in (ops.verify, ops.load):
            with pytest.raises(einloom.Error, match=match) as caught:
                function(self.manifest, **options)
            assert type(caught.value) is error
        assert not self.mark.exists()


@pytest.fixture
def probe(tmp_path):
    return Probe(tmp_path / "probe")


def test_system_libraries_keep_their_order_and_names():
    first = "cuda_driver cuda_runtime cublas cublas_lt std_cxx hip_runtime rocblas opencl"
    assert [str(one) for one in sorted(set(SystemLibrary))][:8] == first.split()
    links = [one.link_name for one in SystemLibrary]
    assert links[:5] == ["cuda", "cudart", "cublas", "cublasLt", "stdc++"]
    assert SystemLibrary(" CUBLAS_LT ") is SystemLibrary.CUBLAS_LT
    assert Path(SystemLibrary.STD_CXX.path).exists()
    with pytest.raises(ValueError, match=", ".join(map(str, SystemLibrary)) + "; none .* 'mkl'"):
        SystemLibrary("mkl")


def test_only_loading_runs_the_code(probe):
    ops.verify(probe.manifest)
    assert not probe.mark.exists()
    assert ops.load(probe.manifest)(2.5) == 2.5
    assert probe.mark.exists()


def test_version_1_is_read_and_written(probe):
    stored = (DATA / "manifest-version-1.json").read_text().replace("0" * 64, probe.digest())
    ops.pack(
        probe.binary,
        "probe",
        version="2.5",
        architectures="portable",
        exports=[],
        system_libraries=["std_cxx"],
    )
    assert probe.manifest.read_text() == stored
    probe.manifest.write_text(stored)
    ops.verify(probe.manifest)


def test_writing_is_canonical(probe):
    libraries = ["opencl", " CUBLAS", SystemLibrary.CUDA_DRIVER, "cublas"]
    ops.pack(
        probe.binary,
        "probe",
        runtime="CUDA",
        architectures=["sm_90", "SM_80", "sm_90"],
        system_libraries=libraries,
    )
    written = json.loads(probe.manifest.read_text())
    assert written["system_libraries"] == ["cuda_driver", "cublas", "opencl"]
    assert (written["runtime"], written["architectures"]) == ("cuda", ["sm_80", "sm_90"])


def test_packing_adds_the_libraries_that_are_linked(tmp_path):
    probe = Probe(tmp_path / "probe", "-Wl,--no-as-needed", "-l:libstdc++.so.6")
    assert json.loads(probe.manifest.read_text())["system_libraries"] == ["std_cxx"]


def test_a_failed_packing_changes_nothing(probe, tmp_path):
    before = probe.manifest.read_bytes(), probe.digest()
    for error, match, options in [
        (ValueError, "cuda_driver, cuda_runtime", {"system_libraries": ["mkl"]}),
        (ValueError, "the runtimes are", {"runtime": "tpu"}),
        (ValueError, "would replace the binary", {"manifest": probe.binary}),
        (ops.ExportError, "leave_mark", {"exports": ["leave_mark"]}),
        (ops.PathError, "outside", {"manifest": DATA / "manifest.json"}),
    ]:
        with pytest.raises(error, match=match):
            ops.pack(probe.binary, "probe", **options)
    with pytest.raises(einloom.FormatError, match="neither an ELF"):
        ops.pack(shutil.copy(DATA / "probe.c", tmp_path), "probe")
    assert (probe.manifest.read_bytes(), probe.digest()) == before


def test_an_edited_manifest_means_the_same(probe):
    probe.edit(runtime=" CPU ", linkage="Shared", sha256=probe.digest().upper(), note="mine")
    text = json.dumps(json.loads(probe.manifest.read_text()), indent=1).replace("\n", "\r\n")
    probe.manifest.write_bytes(text.encode("utf-8-sig"))
    assert ops.load(probe.manifest)(1.0) == 1


@pytest.mark.parametrize(
    ("fields", "error", "match"),
    [
        ({"manifest_version": 2}, einloom.FormatError, "version 2"),
        ({"exports": "probe"}, einloom.FormatError, '"exports" must be'),
        ({"name": "a b"}, einloom.FormatError, "C identifier"),
        ({"sha256": "abc"}, einloom.FormatError, "64 hexadecimal"),
        ({"system_libraries": ["mkl"]}, einloom.FormatError, "cublas_lt.*'mkl'"),
        ({"linkage": "static"}, einloom.FormatError, "linkage is wrong"),
        ({"binary": "libgone.so"}, einloom.FileError, "libgone.so"),
        ({"binary": "../probe/libprobe.so"}, ops.PathError, "inside the manifest's folder"),
        ({"abi_version": 2}, ops.AbiError, "ABI version 2"),
        ({"exports": ["absent"]}, ops.ExportError, "export absent"),
        ({"exports": ["fopen"]}, ops.ExportError, "export fopen"),
        ({"name": "other"}, ops.ExportError, "einloom_operator_other"),
        ({"runtime": "opencl"}, ops.RuntimeMismatchError, "for the opencl runtime, not for cpu"),
        ({"architectures": ["sm_90"]}, ops.ArchitectureError, "sm_90"),
    ],
)
def test_one_wrong_field_fails_its_own_check(probe, fields, error, match):
    probe.edit(**fields)
    probe.assert_refused(error, match, runtime=einloom.runtime("cpu"))


def test_a_truncated_manifest(probe):
    probe.manifest.write_text(probe.manifest.read_text()[:40])
    probe.assert_refused(einloom.FormatError, "isn't JSON.*line 3")


def test_an_absolute_path(probe):
    probe.edit(binary=str(probe.binary))
    probe.assert_refused(ops.PathError, "absolute")


def test_a_link_must_stay_inside(probe, tmp_path):
    # The neighbour's name begins with the folder's.
    (tmp_path / "probe2").mkdir()
    shutil.copy(probe.binary, tmp_path / "probe2")
    (tmp_path / "probe/out").symlink_to("../probe2")
    (tmp_path / "probe/in.so").symlink_to("libprobe.so")
    probe.edit(binary="out/libprobe.so")
    probe.assert_refused(ops.PathError, "outside")
    probe.edit(binary="in.so")
    ops.verify(probe.manifest)


def test_one_changed_byte(probe):
    content = bytearray(probe.binary.read_bytes())
    content[content.index(b"negative")] ^= 1
    probe.binary.write_bytes(content)
    probe.assert_refused(ops.ChecksumError, probe.digest())
    probe.edit(sha256=probe.digest())
    ops.load(probe.manifest)
    assert probe.mark.exists()


def test_another_processor(probe):
    content = bytearray(probe.binary.read_bytes())
    content[18] = 243  # e_machine: RISC-V
    probe.binary.write_bytes(content)
    ops.pack(probe.binary, "probe")
    probe.assert_refused(ops.ArchitectureError, "another processor")


def test_all_missing_system_libraries_are_named(probe):
    wanted = [SystemLibrary.CUDA_DRIVER, SystemLibrary.ROCBLAS]
    missing = [str(one) for one in wanted if not one.present]
    if not missing:
        pytest.skip("both libraries are installed")
    probe.edit(system_libraries=missing)
    probe.assert_refused(ops.SystemLibraryError, ".*".join(missing))


def test_a_missing_library_that_no_manifest_can_name(tmp_path):
    extra = tmp_path / "libextra.so"
    subprocess.run(["cc", "-shared", "-xc", "-", "-o", extra], input=b"int extra;", check=True)
    probe = Probe(tmp_path / "probe", f"-L{tmp_path}", "-Wl,--no-as-needed", "-lextra")
    with pytest.raises(ops.SystemLibraryError, match="libextra"):
        ops.load(probe.manifest)
    assert not probe.mark.exists()


def test_the_definition_must_agree_with_its_manifest(tmp_path):
    with pytest.raises(ops.AbiError, match="ABI version 7"):
        ops.load(Probe(tmp_path / "probe", "-DABI=7").manifest)


def test_a_binary_of_another_release_is_refused_unrun(tmp_path):
    probe = Probe(tmp_path / "probe", "-DHEADER_ABI=7", "-s")
    probe.assert_refused(ops.AbiError, "ABI version 7")
    probe.edit(abi_version=1)
    probe.assert_refused(ops.AbiError, "ABI version 7")


def test_packing_replaces_only_the_operators_own_manifest(probe):
    assert ops.pack(probe.binary, "probe", manifest=probe.binary.parent) == probe.manifest
    ops.verify(probe.binary.parent)
    probe.edit(name="other")
    for text in (probe.manifest.read_text(), "int main;"):
        probe.manifest.write_text(text)
        with pytest.raises(ValueError, match="isn't a manifest of probe"):
            ops.pack(probe.binary, "probe")
        assert probe.manifest.read_text() == text


def test_a_truncated_binary(probe):
    probe.binary.write_bytes(probe.binary.read_bytes()[:9000])
    with pytest.raises(einloom.FormatError, match="truncated"):
        ops.pack(probe.binary, "probe")


def test_what_is_loaded_is_a_copy(probe):
    first = ops.load(probe.manifest)
    assert str(probe.binary) not in Path("/proc/self/maps").read_text()
    probe.compile(probe.binary, "-shared", "-DFACTOR=3")
    second = ops.load(ops.pack(probe.binary, "probe"))
    assert (first(1.0), second(1.0)) == (1, 3)


def test_failures_of_the_operators_own_code(probe):
    op = ops.load(probe.manifest)
    with pytest.raises(ValueError, match="probe: it takes one float64"):
        op([1.0])
    with pytest.raises(ops.OperatorError, match="probe failed: the number is negative"):
        op(-1.0)
    with pytest.raises(ValueError, match="no rule for reverse mode"):
        einloom.grad(op)(1.0)


def test_link_flags(tmp_path):
    probe = Probe(tmp_path / "it's $(a) folder")
    with pytest.raises(ValueError, match="only static"):
        ops.link_flags(probe.manifest)
    member, archive = tmp_path / "a_member_with_a_long_name.o", probe.binary.with_suffix(".a")
    probe.compile(member, "-c")
    subprocess.run(["ar", "rcs", archive, member], check=True)
    ops.pack(archive, "probe", system_libraries=["std_cxx", "cuda_driver"])
    assert ops.link_flags(probe.manifest) == [str(archive), "-lcuda", "-lstdc++"]
    ops.pack(archive, "probe")
    with pytest.raises(ValueError, match="can't be loaded"):
        ops.load(probe.manifest)
    probe.edit(exports=["infer"])
    with pytest.raises(ops.ExportError, match="infer"):
        ops.link_flags(probe.manifest)

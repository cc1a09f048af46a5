"""The Spack package. In a checkout: spack dev-build ofishim@develop"""

from spack.package import depends_on, license, variant, version
from spack_repo.builtin.build_systems.autotools import AutotoolsPackage


class Ofishim(AutotoolsPackage):  # type: ignore[misc]
    """Runs Global Arrays programs and MPI's one-sided calls on shared memory and libfabric."""

    has_code = False  # There is no public archive yet, so it is built from a checkout.

    license("BSD-3-Clause")
    version("develop")

    variant("mpi", default=True, description="Build the drop-ins for Global Arrays and MPI")
    variant("tool", default=True, description="Build the ofishim command")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("autoconf", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("libfabric@1.15:")
    depends_on("mpi", when="+mpi")
    depends_on("cli11", when="+tool", type="build")
    depends_on("nlohmann-json", when="+tool", type="build")

    def autoreconf(self, spec: object, prefix: object) -> None:
        self.spec["autoconf"].command()

    def configure_args(self) -> list[str]:
        mpi = f"--with-mpi={self.spec['mpi'].mpicc}" if "+mpi" in self.spec else "--without-mpi"
        return [mpi, f"--with-libfabric={self.spec['libfabric'].prefix}", *self.enable_or_disable("tool")]

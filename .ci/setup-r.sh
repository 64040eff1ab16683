# R, glmmTMB and rpy2, for the tests that run the two ratings engines against each other.
# Source this from the repository's root, after making .venv. It is safe to run again.
# R comes from conda-forge because Debian's glmmTMB is too old for the ordered beta family.
r_prefix="${CLARITY_KIT_R_PREFIX:-/opt/clarity-kit-r}"

if [ ! -d "$r_prefix/lib/R/library/glmmTMB" ]; then
    micromamba create --yes --quiet --prefix "$r_prefix" --override-channels --channel conda-forge \
        r-base "r-glmmtmb>=1.1.14"
fi

# The only variable that rpy2 needs. The prefix stays off the PATH, where it would shadow compilers.
export R_HOME="$r_prefix/lib/R"
# ABI mode needs no compiler, and works with whichever R is found at run time.
RPY2_CFFI_MODE=ABI .venv/bin/python -m pip install --quiet "rpy2>=3.6"
unset r_prefix

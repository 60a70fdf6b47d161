"""`everycall diff LIBRARY --base GIT_REF`: a checkout's working tree against one of its commits."""

//! The cross-backend matrix and the runtime's tests are in `tests/`.

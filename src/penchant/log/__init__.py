"""The Log type, the roles of its columns, its checks, and its encoding to arrays."""

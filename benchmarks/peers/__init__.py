"""The tools that penchant's users have today, each at its best."""

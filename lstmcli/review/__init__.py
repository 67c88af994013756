"""The answers file, the questions that are left, and which reading each answer is for."""

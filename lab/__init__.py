"""Throwaway servers, workloads and incidents for the tests, demo, drills and benchmark."""

"""The program fp4check-nvcc. Nothing in this package is a public interface."""

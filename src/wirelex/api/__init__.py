"""One function a command. `import wirelex` re-exports each under the same name."""

#!/usr/bin/env node
// This runs only if the install script did not, which is the default since npm 12.

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const { PLATFORM, PLATFORMS, findBinary, link } = require("../link.js");

const binary = findBinary();
if (!binary) {
  const fix = PLATFORMS.includes(PLATFORM)
    ? `install the file crumbfs-${PLATFORM}-${require("../package.json").version}.tgz beside it`
    : "build crumbfs from its source, with `cargo install`";
  console.error(`crumbfs: there is no binary for ${PLATFORM}\n  fix: ${fix}`);
  process.exit(1);
}

// Any other kind of command is a script that names Node, and would break.
const isLinked = fs.lstatSync(process.argv[1]).isSymbolicLink();
const words = process.argv.slice(2);
if (!(isLinked && link(binary)) && ["setup", "doctor"].includes(words[0])) {
  const fix = isLinked
    ? "run `crumbfs --version` once as the user who installed it, as with sudo"
    : "install it with npm and allow its install script, or use the wheel or the archive";
  console.error(`crumbfs: warning: every hook starts Node first, which slows each tool call\n  fix: ${fix}`);
}

const { error, signal, status } = spawnSync(binary, words, { stdio: "inherit" });
if (error) console.error(`crumbfs: cannot run ${binary}: ${error.message}`);
if (signal) process.kill(process.pid, signal);
process.exit(status ?? 1);

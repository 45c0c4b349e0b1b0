// Puts the binary in the launcher's place. Hooks run twice for each tool call, and starting Node takes longer than a hook.

const fs = require("node:fs");
const path = require("node:path");

const PLATFORMS = ["linux-x64", "darwin-arm64", "win32-x64"];
const PLATFORM = `${process.platform}-${process.arch}`;
const IS_WINDOWS = process.platform === "win32";
// Windows runs a binary only under this ending, and other systems do not mind it.
const LAUNCHER = path.join(__dirname, "bin", "crumbfs.exe");

/** @returns {string | undefined} the binary, if this platform's package is installed */
function findBinary() {
  try {
    return require.resolve(`crumbfs-${PLATFORM}/bin/crumbfs${IS_WINDOWS ? ".exe" : ""}`);
  } catch {
    return undefined;
  }
}

/**
 * Replaces the launcher in one step, since a hook may be starting it.
 * @param {string} binary
 * @returns {boolean} false if the package's folder cannot be written
 */
function link(binary) {
  const draft = `${LAUNCHER}.${process.pid}`;
  try {
    if (IS_WINDOWS) fs.copyFileSync(binary, draft);
    else fs.symlinkSync(path.relative(path.dirname(LAUNCHER), binary), draft);
    fs.renameSync(draft, LAUNCHER);
    return true;
  } catch {
    return false;
  }
}

module.exports = { PLATFORM, PLATFORMS, findBinary, link };

// Other package managers may hand the file to Node, whatever it holds.
if (require.main === module && process.env.npm_config_user_agent?.startsWith("npm/")) {
  const binary = findBinary();
  if (binary) link(binary);
}

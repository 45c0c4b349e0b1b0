// Prints the npm package's package.json, from the output of `cargo metadata` on standard input.
//   node manifest.js PLATFORM BINARY

const fs = require("node:fs");

const [platform, binary] = process.argv.slice(2);
const [os, cpu] = platform.split("-");
const { version, description, license } = JSON.parse(fs.readFileSync(0, "utf8")).packages[0];

// The package holds the binary itself. So it fetches nothing, runs no script, and no hook waits for Node to start.
const manifest = {
  // `npm update` asks the registry for this name. With its capitals, nobody can register it.
  name: "crumbFS",
  version,
  description,
  license,
  os: [os],
  cpu: [cpu],
  libc: os === "linux" ? ["glibc"] : undefined,
  bin: { crumbfs: `bin/${binary}` },
};
console.log(JSON.stringify(manifest, null, 2));

// Writes package.json into FOLDER/main and FOLDER/PLATFORM, from the output of `cargo metadata` on standard input.
//   node manifests.js FOLDER PLATFORM

const fs = require("node:fs");
const path = require("node:path");
const { PLATFORMS } = require("./link.js");

const [folder, platform] = process.argv.slice(2);
const [os, cpu] = platform.split("-");
const { name, version, description, license, keywords } = JSON.parse(fs.readFileSync(0, "utf8")).packages[0];

const manifests = {
  main: {
    name,
    keywords,
    bin: { crumbfs: "bin/crumbfs.exe" },
    // It runs before npm makes the command, which on Windows differs for a script and a binary.
    scripts: { preinstall: "node link.js" },
    optionalDependencies: Object.fromEntries(PLATFORMS.map((each) => [`${name}-${each}`, version])),
  },
  [platform]: { name: `${name}-${platform}`, os: [os], cpu: [cpu], libc: os === "linux" ? ["glibc"] : undefined },
};
for (const [inside, own] of Object.entries(manifests)) {
  const manifest = { name: own.name, version, description, license, ...own };
  fs.writeFileSync(path.join(folder, inside, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
}

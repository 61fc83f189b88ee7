// The page for one run. That of a wrong kernel has the program first, and no advice on speed.
function addListings() {
  if (!isCxx) return addSection(showsTotals ? "Chain" : "Program", true, listing(programLines));
  for (const [file, lines] of cxxLines) {
    const rows = listing(lines, file);
    if (rows) addSection(file, true, rows);
  }
}

document.title = `cubesim: ${report.operation}`;
addSection("", true, headline());
if (launches.length > 0) addSection("Launches", true, launchTable());
if (!isSound) addListings();
const trials = isSound ? whatIfTables() : [];
if (trials.length > 0) addSection("What if", true, trials);
addSection("Timeline", true, timelineView());
addSection("Pipes", false, pipeTable());
if (!hangs) addSection("Critical path", false, criticalPath());
addSection("Memory tiers: bytes and share of peak bandwidth", true, tiersView());
addSection("Tensors: times read, where 1 is the least", false, tensorTable());
if (!hangs && report.flops > 0 && report.peak_tflops > 0) addSection("Roofline", false, roofline());
if (cubeCores.length > 0) addSection("Spread over the cube cores", true, spread(cubeCores, 1));
if (vectorCores.length > 0) addSection("Spread over the vector cores", true, spread(vectorCores, 2));
if (isSound) addListings();

addEventListener("hashchange", () => reachLine(location.hash.slice(1)));
reachLine(location.hash.slice(1));

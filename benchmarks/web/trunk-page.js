// The page of trunk.ts. It runs the trunk of each form in turn, on one picture of noise, and reports to the host.
/* global fetch, location, performance, URLSearchParams */
const [WARM_UP, TURNS] = [10, 31];

async function measure(options) {
  const ort = await import("/runtime/ort.wasm.bundle.min.mjs");
  ort.env.wasm.numThreads = Number(options.get("threads"));
  const sessions = [];
  for (const form of options.getAll("form")) sessions.push(await ort.InferenceSession.create(`/${form}/trunk.onnx`));
  const { shape } = sessions[0].inputMetadata[0];
  const levels = new Uint8Array(shape.reduce((size, side) => size * side)).map(() => 256 * Math.random());
  const inputs = { photo: new ort.Tensor("uint8", levels, shape) };
  const times = sessions.map(() => []);
  const maps = [];
  for (let turn = 0; turn < WARM_UP + TURNS; turn++) {
    for (const [at, session] of sessions.entries()) {
      const start = performance.now();
      maps[at] = (await session.run(inputs)).maps.data;
      if (turn >= WARM_UP) times[at].push(performance.now() - start);
    }
  }
  const norm = (values) => Math.sqrt(values.reduce((sum, value) => sum + value * value, 0));
  return {
    medians: times.map((own) => own.sort((a, b) => a - b)[(TURNS - 1) / 2]),
    error: norm(maps[1].map((value, at) => value - maps[0][at])) / norm(maps[0]),
  };
}

const report = await measure(new URLSearchParams(location.search)).catch((failure) => ({ failure: String(failure) }));
await fetch("/report", { method: "POST", body: JSON.stringify(report) });

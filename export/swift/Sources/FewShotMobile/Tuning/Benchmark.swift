import Foundation

/// The times of amortized teaching and of gradient fine-tuning on one task (docs/specifications/fine-tuning.md).
@_spi(Demo)
public struct Benchmark: Sendable {
    public struct FineTuning: Sendable {
        public let steps: Int
        public let seconds: Double
        let losses: Vector
    }

    public let objects: Int
    public let photos: Int
    /// Nil if the bundle was exported without `--fine-tuning`.
    public let fineTuning: FineTuning?
    fileprivate let repeats: Vector
    fileprivate let folder: BundleFolder
    fileprivate let backend: String
    fileprivate let date = Date()

    /// The median of the repeats.
    public var amortizedSeconds: Double { repeats.sorted()[repeats.count / 2] }

    /// Whether the model is of a kind that can be exported with `--fine-tuning`. The research models are not.
    public var modelCanBeFineTuned: Bool { (try? folder.manifest.headKind())?.canBeFineTuned == true }

    /// What `fsm bench` merges into its table.
    public func json() throws -> Data {
        func object(_ fields: [String: JSON]) -> JSON { .object(fields) }
        func whole(_ count: Int) -> JSON { .integer(Int64(count)) }
        let manifest = folder.manifest
        let tunings: [JSON] = (fineTuning.map { [$0] } ?? []).map { run in
            object([
                "steps": whole(run.steps), "learning_rate": .number(Tuner.learningRate),
                "seconds": .array([.number(run.seconds)]), "first_loss": .number(run.losses[0]),
                "last_loss": .number(run.losses[run.steps - 1]),
            ])
        }
        let hardware = object([
            "device": .string(Benchmark.device), "system": .string(Benchmark.system),
            "cores": whole(ProcessInfo.processInfo.processorCount),
        ])
        let runtime = object([
            "name": .string("coreml"), "backend": .string(backend), "threads": .null, "throttle": whole(1),
        ])
        let bundle = [
            "model": manifest.model.name, "backbone": manifest.model.backbone, "target": manifest.target,
            "precision": manifest.precision, "hash": folder.hash,
        ]
        return try encodeJSON(
            object([
                "kind": .string("fsm-benchmark"), "format": whole(1),
                "date": .string(ISO8601DateFormatter().string(from: date)),
                "hardware": hardware, "runtime": runtime, "bundle": object(bundle.mapValues(JSON.string)),
                "task": object(["objects": whole(objects), "photos": whole(photos)]),
                "amortized": object(["seconds": .array(repeats.map(JSON.number))]), "fine_tuning": .array(tunings),
            ]))
    }

    /// The model's identifier, such as iPhone16,2. It is never the name that the owner gave the device.
    private static var device: String {
        #if targetEnvironment(simulator)
            return "Simulator"
        #else
            var names = utsname()
            uname(&names)
            return withUnsafeBytes(of: names.machine) { String(decoding: $0.prefix { $0 != 0 }, as: UTF8.self) }
        #endif
    }

    private static var system: String {
        #if os(iOS)
            let version = ProcessInfo.processInfo.operatingSystemVersion
            return "iOS \(version.majorVersion).\(version.minorVersion)"
        #else
            return ProcessInfo.processInfo.operatingSystemVersionString
        #endif
    }
}

extension Recognizer {
    /// Whether the bundle has the graph with which `benchmark` times fine-tuning.
    @_spi(Demo)
    public var canTimeFineTuning: Bool { engine.folder.manifest.graphs[Tuner.graphName] != nil }

    /// Times both methods on generated photos. It neither reads nor changes what has been taught.
    @_spi(Demo)
    public func benchmark(objects: Int, shots: Int, steps: Int, progress: ProgressHandler? = nil) throws -> Benchmark {
        guard (2...100).contains(objects), (1...20).contains(shots), steps >= 1 else {
            throw FewShotError(.invalidInput, "A benchmark needs 2 to 100 objects, 1 to 20 photos of each and a step.")
        }
        let engine = engine
        let labels = (0..<objects * shots).map { $0 / shots }
        let photos = labels.enumerated().map { engine.prepared(patchwork(object: $1, view: $0)) }
        let (tuner, repeats) = (try engine.tuner(), 3)
        let rounds = Double(repeats + (tuner == nil ? 0 : steps + 2))
        var done = 0.0
        func passed() {
            done += 1
            progress?(done / rounds)
        }
        /// The finder's, of as many photos as there are `trunks`.
        func makeViews(_ trunks: [[String: Tensor]]) throws {
            guard let maker = engine.finderGraphs.map(ViewMaker.init) else { return }
            let taught: [ViewMaker.TeachingPhoto] = trunks.enumerated().map { place, maps in
                .init(key: "\(place)", label: labels[place], read: { photos[place] }, maps: { maps })
            }
            _ = try maker.state(of: maker.rows(of: taught)) { _ in }
        }
        func amortize(_ trunks: [[String: Tensor]]) throws -> Tensor? {
            try makeViews(trunks)
            return try engine.adapter.film(trunks: trunks)
        }
        func time(_ film: ([[String: Tensor]]) throws -> Tensor?) throws -> Double {
            let duration = try ContinuousClock().measure {
                let trunks = try photos.map(engine.trunk)
                let film = try film(trunks)
                let features = try trunks.map { try engine.features($0, film: film) }
                _ = engine.head.scorer(for: try engine.head.fit(labels: labels) { features[$0] })
            }
            passed()
            return duration / .seconds(1)
        }

        // A graph's first call is slow, so each has one before the clock starts.
        let warm = try engine.trunk(photos[0])
        try makeViews([warm, warm])
        let warmFilm = try engine.adapter.film(trunks: [warm])
        let warmFeatures = try engine.features(warm, film: warmFilm)
        _ = try engine.head.fit(labels: [0]) { _ in warmFeatures }
        if let warmFilm { _ = try tuner?.tune(warmFilm, trunks: [warm, warm], labels: [0, 1], steps: 0) }

        let amortized = try (0..<repeats).map { _ in try time(amortize) }
        var fineTuning: Benchmark.FineTuning?
        if let tuner, let warmFilm {
            let zeros = Tensor(shape: warmFilm.shape, values: warmFilm.values.map { _ in 0 })
            var losses: Vector = []
            let seconds = try time { trunks in
                let tuned = try tuner.tune(zeros, trunks: trunks, labels: labels, steps: steps, passed: passed)
                losses = tuned.losses
                return tuned.film
            }
            fineTuning = .init(steps: steps, seconds: seconds, losses: losses)
        }
        return Benchmark(
            objects: objects, photos: photos.count, fineTuning: fineTuning, repeats: amortized, folder: engine.folder,
            backend: engine.graphs.loader.backend)
    }
}

/// A grid of colours whose middle belongs to the object and whose rim to the view.
private func patchwork(object: Int, view: Int) -> Photo {
    let side = 8
    let rgb: [UInt8] = (0..<side * side * 3).map { index in
        let (column, row) = (index / 3 % side, index / 3 / side)
        let seed: Int = (2..<6).contains(column) && (2..<6).contains(row) ? object : 1000 + view
        return UInt8(truncatingIfNeeded: crc32(Data("\(seed) \(index)".utf8)))
    }
    return Photo(checkedWidth: side, height: side, rgb: rgb)
}

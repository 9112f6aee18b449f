/// The host's side of `head:graph`: it cuts tensors into blocks, and runs the graphs that the manifest lists.
///
/// It knows nothing of what they compute. docs/specifications/heads.md has the rules.
struct GraphHead: WitnessHead {
    static let name = "graph"
    /// The tensors that a program must leave if its bundle has a judge.
    static let (wholeDistance, localDistance, peak) = ("whole_distance", "local_distance", "peak")

    fileprivate let manifest: Manifest
    fileprivate let program: HeadProgram
    fileprivate let run: HeadKind.RunGraph
    private let state: HeadKind.Shapes

    /// The kind of head that this manifest's program makes.
    static func kind(of manifest: Manifest) throws -> HeadKind {
        guard let program = manifest.head.program else { throw Malformed("its head has no program.") }
        let state = try program.check(in: manifest).state
        let graphs = manifest.graphs.filter { program.graphs.contains($0.key) }
            .mapValues { HeadKind.Graph(inputs: $0.inputShapes, outputs: $0.outputShapes) }
        var kind = HeadKind(
            name: name, settings: [], reads: { _ in [:] }, graphs: { _ in graphs },
            make: { GraphHead(manifest: manifest, program: program, run: $0.run, state: state) })
        kind.canBeFineTuned = true
        return kind
    }

    func fit(labels: [Int], outputs: (Int) throws -> [String: Tensor]) throws -> [String: Tensor] {
        let counts = Groups(labels: labels.filter { $0 >= 0 }).counts.map { Float($0) }
        var (rows, count) = (labels, counts.count)
        for photo in rows.indices where rows[photo] < 0 { (rows[photo], count) = (count, count + 1) }
        let start = ["counts": Tensor(shape: [counts.count], values: counts)]
        var task = HeadTask(self, tensors: start, sizes: [.photo: labels.count, .row: count], rows: rows)
        for step in program.fit { try task.take(step, outputs: outputs) }
        return task.tensors.filter { $0.key == "counts" || state[$0.key] != nil }
    }

    func scorer(for stored: [String: Tensor]) -> Scorer {
        let (score, objects) = (scoring(from: stored), stored.values("counts").count)
        return { features in
            let tensors = try score(features)
            func first(_ count: Int, of name: String) -> [Float] { Array(tensors.values(name).prefix(count)) }
            return Answer(
                scores: first(objects, of: "scores"), match: first(objects, of: "match"),
                boxes: first(4 * objects, of: "boxes"), kept: first(objects, of: "kept"))
        }
    }

    var veto: Double { manifest.head.settings["veto"] ?? .nan }

    func comparer(for stored: [String: Tensor]) -> Comparer {
        let score = scoring(from: stored)
        return { features in
            let tensors = try score(features)
            func rows(_ name: String) -> Vector { tensors.values(name).map { Double($0) } }
            return HeadEvidence(whole: rows(Self.wholeDistance), local: rows(Self.localDistance), peak: rows(Self.peak))
        }
    }

    func stateShapes(objects: Int, nonePhotos: Int) -> [String: [Int?]] {
        var shapes: [String: [Int?]] = state
        for name in state.keys {
            if let per = program.per(name) { shapes[name]?[0] = per == .row ? objects + nonePhotos : nil }
        }
        shapes["counts"] = [objects]
        return shapes
    }

    func accepts(_ state: [String: Tensor]) -> Bool { hasPhotosOfEachObject(state) }

    /// From the classifier's outputs for a photo to every tensor that the program's `score` leaves.
    private func scoring(from stored: [String: Tensor]) -> ([String: Tensor]) throws -> [String: Tensor] {
        let stored = stored.filter { $0.key == "counts" || state[$0.key] != nil }
        var sizes: [HeadProgram.Per: Int] = [:]
        for (name, tensor) in stored {
            if let per = program.per(name) { sizes[per] = max(sizes[per] ?? 0, tensor.shape[0]) }
        }
        return { [sizes] features in
            var tensors = stored
            for (name, tensor) in features { tensors[HeadProgram.asked + name] = tensor }
            var task = HeadTask(self, tensors: tensors, sizes: sizes, rows: [])
            for step in program.score { try task.take(step) { _ in [:] } }
            return task.tensors
        }
    }
}

/// The tensors of one fitting or one scoring.
private struct HeadTask {
    /// The classifier's outputs for a photo. They may be waiting on disk, so they are read only as needed.
    typealias Outputs = (Int) throws -> [String: Tensor]

    private(set) var tensors: [String: Tensor]
    private let head: GraphHead
    private let sizes: [HeadProgram.Per: Int]
    /// Each photo's row. Only a fitting has them.
    private let rows: [Int]

    init(_ head: GraphHead, tensors: [String: Tensor], sizes: [HeadProgram.Per: Int], rows: [Int]) {
        self.head = head
        self.tensors = tensors
        self.sizes = sizes
        self.rows = rows
        self.tensors["objects"] = Tensor(shape: [1], values: [Float(tensors["counts"]?.values.count ?? 0)])
    }

    mutating func take(_ step: HeadProgram.Step, outputs: Outputs) throws {
        let (graph, program) = (try head.manifest.graph(step.graph), head.program)
        // The step's own calls still read these as they were.
        var written: [String: Tensor] = [:]
        for output in graph.outputs {
            let name = HeadProgram.tensor(writtenBy: output.name)
            if let per = program.per(name) {
                written[name] = .zeros([sizes[per] ?? 0] + output.shape.dropFirst())
            } else if tensors[name] == nil {
                tensors[name] = .zeros(output.shape)
            }
        }

        for own in blocks(of: sizes[step.over] ?? 0) {
            let rows = rows
            func places(of name: String) -> [Int] { program.per(name) == step.over ? own : own.map { rows[$0] } }
            if let sweep = step.sweep {
                tensors["swept"] = try swept(by: sweep, at: own, written: written, outputs: outputs)
            }
            var inputs: [String: Tensor] = [:]
            for (name, shape) in graph.inputShapes {
                let isWhole = program.per(name) == nil
                inputs[name] = isWhole ? tensors[name] : try block(of: name, at: places(of: name), shape, outputs)
            }
            for (output, value) in try head.run(step.graph, inputs) {
                let name = HeadProgram.tensor(writtenBy: output)
                if program.per(name) == nil {
                    tensors[name] = value
                } else {
                    written[name]?.add(value, at: places(of: name))
                }
            }
        }
        tensors.merge(written) { $1 }
    }

    /// Of a tensor that the step itself writes, only the blocks before this one are met.
    private func swept(by sweep: HeadProgram.Sweep, at own: [Int], written: [String: Tensor], outputs: Outputs) throws
        -> Tensor?
    {
        let graph = try head.manifest.graph(sweep.graph)
        let (partial, shape) = (written[sweep.against], graph.shape(of: "against"))
        var inputs = ["swept": Tensor.zeros(graph.shape(of: "swept"))]
        inputs["each"] = try block(of: sweep.each, at: own, graph.shape(of: "each"), outputs)
        for others in blocks(of: partial == nil ? sizes[.photo] ?? 0 : own[0]) {
            inputs["against"] =
                try partial?.block(at: others, shape) ?? block(of: sweep.against, at: others, shape, outputs)
            inputs["swept"] = try head.run(sweep.graph, inputs)["next_swept"]
        }
        return inputs["swept"]
    }

    private func blocks(of count: Int) -> [[Int]] {
        let size = head.program.block
        return stride(from: 0, to: count, by: size).map { Array($0..<min($0 + size, count)) }
    }

    private func block(of name: String, at places: [Int], _ shape: [Int], _ outputs: Outputs) throws -> Tensor {
        if let tensor = tensors[name] { return tensor.block(at: places, shape) }
        var values: [Float] = []
        for photo in places { values += try outputs(photo)[name]?.values ?? [] }
        return Tensor(shape: [places.count] + shape.dropFirst(), values: values).block(at: Array(places.indices), shape)
    }
}

extension Tensor {
    /// It has zeros where the tensor has no entry, and after the last place.
    fileprivate func block(at places: [Int], _ shape: [Int]) -> Tensor {
        var block = Tensor.zeros(shape)
        let size = block.values.count / shape[0]
        for (slot, place) in places.enumerated() where (place + 1) * size <= values.count {
            block.values.replaceSubrange(
                slot * size..<(slot + 1) * size, with: values[place * size..<(place + 1) * size])
        }
        return block
    }

    /// Several photos may add to one row.
    fileprivate mutating func add(_ block: Tensor, at places: [Int]) {
        let size = block.values.count / block.shape[0]
        for (slot, place) in places.enumerated() {
            for offset in 0..<size { values[place * size + offset] += block.values[slot * size + offset] }
        }
    }
}

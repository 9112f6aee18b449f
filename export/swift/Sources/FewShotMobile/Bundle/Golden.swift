import Foundation

/// A bundle's golden vectors: one small task as PyTorch computes it (docs/specifications/formats.md).
struct Golden {
    typealias Check = (error: Double, limit: Double)

    /// For what Swift works out by itself, as a difference.
    static let hostLimit = 0.002
    /// A logit near zero is no more exact than a large one, so each counts as at least this large, on average.
    static let logitScale = 4.0

    let file: Safetensors
    private let manifest: Manifest

    init(_ folder: BundleFolder) throws {
        manifest = folder.manifest
        file = try Golden.reading { try Safetensors(folder.checkedFile(folder.manifest.golden)) }
    }

    func labels() throws -> [Int] {
        let labels: [Int32] = try file.array("teach.labels", dtype: "I32").values
        return labels.map(Int.init)
    }

    /// The classifier's outputs for each photo of `teach` or `ask`.
    func features(_ part: String) throws -> [[String: Tensor]] {
        var features = [[String: Tensor]](repeating: [:], count: try file.photos("\(part).photos").count)
        for output in try manifest.graph("classifier").outputs {
            let (values, size) = (try file.tensor("\(part).\(output.name)").values, elementCount(output.shape) ?? 1)
            guard values.count == features.count * size else { throw Malformed("\(output.name) has the wrong size.") }
            for (photo, values) in values.split(every: size).enumerated() {
                features[photo][output.name] = Tensor(shape: output.shape, values: values)
            }
        }
        return features
    }

    /// The head's answers from PyTorch's features, and what it gave its own graphs, by the golden tensors' names.
    ///
    /// Those graphs have the bundle's precision, so their golden outputs stand in for them. `run` serves any with none.
    func answers(run: @escaping HeadKind.RunGraph) throws -> (answers: [Answer], given: [String: [Float]]) {
        let declared = try manifest.headGraphs()
        var given: [String: [Float]] = [:]
        for graph in declared.values {
            for name in graph.inputs.keys.compactMap({ graph.golden[$0] }) { given[name] = [] }
        }
        var calls: [String: Int] = [:]
        let head = try manifest.makeHead { name, inputs in
            guard let graph = declared[name], !graph.golden.isEmpty else { return try run(name, inputs) }
            for (input, tensor) in inputs { given[graph.golden[input] ?? input, default: []] += tensor.values }
            let call = calls[name] ?? 0
            calls[name] = call + 1
            return try tensors(graph.outputs, of: graph, call: call)
        }
        let taught = try features("teach")
        let score = head.scorer(for: try head.fit(labels: labels()) { taught[$0] })
        let answers = try features("ask").map(score)
        return (answers, given)
    }

    /// The head's answers when it is taught the same photos many times over. Nil unless the file has that task.
    func manyAnswers(run: @escaping HeadKind.RunGraph) throws -> [Answer]? {
        guard file.items["many.picks"] != nil else { return nil }
        let picks: [Int32] = try file.array("many.picks", dtype: "I32").values
        let labels: [Int32] = try file.array("many.labels", dtype: "I32").values
        let (taught, rows) = (try features("teach"), Set(labels).subtracting([-1]).sorted())
        guard picks.count == labels.count, picks.allSatisfy({ taught.indices.contains(Int($0)) }), !rows.isEmpty,
            rows.map(Int.init) == Array(rows.indices)
        else { throw Malformed("many.labels and many.picks do not fit its photos.") }
        let head = try manifest.makeHead(run: run)
        let state = try head.fit(labels: labels.map(Int.init)) { taught[Int(picks[$0])] }
        return try features("ask").map(head.scorer(for: state))
    }

    /// PyTorch's inputs or outputs for one call of a head's graph.
    private func tensors(_ shapes: HeadKind.Shapes, of graph: HeadKind.Graph, call: Int) throws -> [String: Tensor] {
        var tensors: [String: Tensor] = [:]
        for (name, shape) in shapes {
            let stored = graph.golden[name] ?? name
            let size = elementCount(shape) ?? 0
            let values = try file.tensor(stored).values.dropFirst(call * size).prefix(size)
            guard values.count == size else { throw Malformed("\(stored) has the wrong size.") }
            tensors[name] = Tensor(shape: shape, values: Array(values))
        }
        return tensors
    }

    /// What the head's own graphs give for PyTorch's inputs, by the golden tensors' names.
    private func headGraphOutputs(_ graphs: LoadedGraphs) throws -> [String: [Float]] {
        var found: [String: [Float]] = [:]
        for (name, graph) in try manifest.headGraphs() {
            guard let input = graph.inputs.keys.first, let stored = graph.golden[input] else { continue }
            for call in 0..<(try file.tensor(stored).shape.first ?? 0) {
                let outputs = try graphs.run(name, inputs: tensors(graph.inputs, of: graph, call: call))
                for output in graph.outputs.keys {
                    found[graph.golden[output] ?? output, default: []] += outputs[output]?.values ?? []
                }
            }
        }
        return found
    }

    /// Each step starts from PyTorch's input where the file has it, so that an error names its own step.
    func verify(_ engine: Engine) throws -> [String: Double] {
        var checks: [String: Check] = [:]
        for (name, error) in try Golden.reading({ try graphErrors(of: engine) }) {
            let tuningLimit = manifest.precision == "float32" ? 0.01 : 0.1
            checks[name] = (error, name == "tuning.losses" ? tuningLimit : Golden.limit(for: manifest.precision))
        }
        for (name, error) in try Golden.reading({ try headErrors(of: engine) }) {
            checks[name] = (error, Golden.hostLimit)
        }
        guard let graphs = engine.finderGraphs else { return try Golden.errors(ifAllPass: checks) }

        let finding = GoldenFinding(file: file, graphs: graphs, labels: try labels())
        let trunkOutputs = try manifest.graph("trunk").outputs.map(\.name)
        let found = try Golden.reading { try finding.checks(precision: manifest.precision, trunkOutputs: trunkOutputs) }
        // Naming builds on all the rest, so a fault there is reported first.
        let errors = try Golden.errors(ifAllPass: checks.merging(found.checks) { $1 })
        let ofNaming = try Golden.reading {
            try GoldenNaming(self, engine: engine)?.checks(goldenFinder: finding.goldenState(), taught: found.taught)
        }
        return try errors.merging(Golden.errors(ifAllPass: ofNaming ?? [:])) { $1 }
    }

    /// For a graph's relative error, as in docs/guides/export.md. The last is that of an 8-bit bundle.
    static func limit(for precision: String) -> Double { ["float32": 1e-4, "float16": 1e-2][precision] ?? 0.15 }

    private static func errors(ifAllPass checks: [String: Check]) throws -> [String: Double] {
        let failed = checks.filter { $0.value.error > $0.value.limit }
        guard let (name, worst) = failed.max(by: { $0.value.error < $1.value.error }) else {
            return checks.mapValues(\.error)
        }
        throw FewShotError(
            .graphFailed,
            "\(name) differs from PyTorch by \(String(format: "%.2g", worst.error)) on this device, and "
                + "the limit is \(worst.limit). Try other compute units, or export in float32.")
    }

    private func graphErrors(of engine: Engine) throws -> [String: Double] {
        var errors: [String: Double] = [:]
        func compare(_ name: String, _ values: [Float]) throws {
            errors[name] = relativeError(values, from: try file.tensor(name).values)
        }
        let (teach, labels) = (try file.photos("teach.photos").map(engine.plainTrunk), try labels())
        let rows = Set(labels).subtracting([-1]).sorted()
        guard labels.count == teach.count, !rows.isEmpty, rows == Array(rows.indices) else {
            throw Malformed("its labels do not fit its photos.")
        }

        var first: [String: Tensor] = [:]
        for (name, tensor) in teach[0] {
            try compare("first.\(name)", tensor.values)
            first[name] = try file.tensor("first.\(name)")
        }
        let (adapter, shown) = (engine.adapter, labels.indices.filter { labels[$0] >= 0 })
        if adapter.kind == .film {
            try compare("first.embedding", adapter.embedding(first).values)
            try compare("film", adapter.film(embeddings: [file.tensor("task")]).values)
        } else if let film = try adapter.film(trunks: shown.map { teach[$0] }) {
            try compare("film", film.values)
        }

        let film: Tensor? = try adapter.kind == .absent ? nil : file.tensor("film")
        for (part, maps) in [("teach", teach), ("ask", try file.photos("ask.photos").map(engine.plainTrunk))] {
            let features = try maps.map { try engine.features($0, film: film) }
            for name in features[0].keys {
                try compare("\(part).\(name)", features.flatMap { $0[name]?.values ?? [] })
            }
        }

        if manifest.precision != "int8", let film, let tuner = try engine.tuner() {
            let tuned = try tuner.tune(
                film, trunks: shown.map { teach[$0] }, labels: shown.map { labels[$0] }, steps: 3)
            try compare("tuning.losses", tuned.losses.map { Float($0) })
        }

        for (name, values) in try headGraphOutputs(engine.graphs) { try compare(name, values) }
        return errors
    }

    /// Not relative, since every match may be next to zero.
    private func headErrors(of engine: Engine) throws -> [String: Double] {
        let (answers, given) = try self.answers(run: engine.graphs.run)
        var found = given
        for case (let task, let answers?) in [("answer", answers), ("many", try manyAnswers(run: engine.graphs.run))] {
            found["\(task).scores"] = answers.flatMap(\.scores)
            found["\(task).match"] = answers.flatMap(\.match)
            let boxes = answers.flatMap(\.boxes)
            if !boxes.isEmpty || file.items["\(task).boxes"] != nil { found["\(task).boxes"] = boxes }
        }
        var errors: [String: Double] = [:]
        for (name, values) in found { errors[name] = largestDifference(values, from: try file.tensor(name).values) }
        return errors
    }

    private static func reading<Value>(_ body: () throws -> Value) throws -> Value {
        try explaining(.damagedBundle, "The bundle's golden vectors are damaged", body)
    }
}

/// The norm of the difference over the norm of the reference, whose root mean square counts as at least `leastSize`.
func relativeError(_ values: [Float], from reference: [Float], leastSize: Double = 0) -> Double {
    guard values.count == reference.count else { return .infinity }
    var (difference, size) = (0.0, 0.0)
    for (value, expected) in zip(values, reference) {
        difference += Double(value - expected) * Double(value - expected)
        size += Double(expected) * Double(expected)
    }
    let error = (difference / max(size, leastSize * leastSize * Double(reference.count), 1e-24)).squareRoot()
    return error.isNaN ? .infinity : error
}

func largestDifference(_ values: [Float], from reference: [Float]) -> Double {
    let differences: Vector = zip(values, reference).map { abs(Double($0) - Double($1)) }
    guard values.count == reference.count, !differences.contains(where: \.isNaN) else { return .infinity }
    return differences.max() ?? 0
}

extension Array {
    func split(every size: Int) -> [[Element]] {
        stride(from: 0, to: count, by: size).map { Array(self[$0..<$0 + size]) }
    }
}

/// What `head:graph` runs, as a manifest gives it (docs/specifications/heads.md).
struct HeadProgram: Decodable, Sendable {
    enum Per: String, Decodable, Sendable { case photo, row }

    struct Sweep: Decodable, Sendable {
        let graph: String
        let each: String
        let against: String
    }

    struct Step: Decodable, Sendable {
        let graph: String
        let over: Per
        let sweep: Sweep?
    }

    private enum CodingKeys: String, CodingKey {
        case block, state, fit, score
        case perPhoto = "per_photo"
        case perRow = "per_row"
    }

    /// Before the name of each of the classifier's outputs, for the photo that is scored.
    static let asked = "asked_"

    let block: Int
    let perPhoto: Set<String>
    let perRow: Set<String>
    let state: [String]
    let fit: [Step]
    let score: [Step]

    var graphs: Set<String> { Set((fit + score).flatMap { [$0.graph, $0.sweep?.graph ?? $0.graph] }) }

    /// Nil for a tensor of the whole task.
    func per(_ tensor: String) -> Per? {
        if perPhoto.contains(tensor) { return .photo }
        return perRow.contains(tensor) ? .row : nil
    }

    /// A graph's input and output cannot share a name, so the output `next_<name>` writes the tensor `<name>`.
    static func tensor(writtenBy output: String) -> String {
        output.hasPrefix("next_") ? String(output.dropFirst("next_".count)) : output
    }
}

extension HeadProgram {
    typealias Shapes = HeadKind.Shapes

    /// Throws unless the steps fit their graphs and each other.
    ///
    /// Gives the state's tensors and all that scoring leaves. One that is per photo or per row has a block's shape.
    func check(in manifest: Manifest) throws -> (state: Shapes, scored: Shapes) {
        guard per("counts") == .row else { throw Malformed("its head's counts are not per row.") }
        let given: Shapes = ["counts": [block], "objects": [1]]
        var (taught, asked): (Shapes, Shapes) = ([:], [:])
        for (name, shape) in try manifest.graph("classifier").outputShapes {
            if shape.first == 1, per(name) == .photo { taught[name] = [block] + shape.dropFirst() }
            if per(Self.asked + name) == nil { asked[Self.asked + name] = shape }
        }
        let fitted = try walk(fit, in: manifest, from: taught.then(given), hasLabels: true)
        if let missing = state.first(where: { fitted[$0] == nil || taught[$0] != nil }) {
            throw Malformed("nothing gives its head's state \(missing).")
        }

        let kept = fitted.filter { state.contains($0.key) }
        let scored = try walk(score, in: manifest, from: kept.then(asked).then(given), hasLabels: false)
        let optional: Shapes = ["boxes": [block, 4], "kept": [block]]
        let answer: Shapes = optional.filter { scored[$0.key] != nil }.then(["scores": [block], "match": [block]])
        if let wrong = answer.keys.sorted().first(where: { per($0) != .row || scored[$0] != answer[$0] }) {
            throw Malformed("its head gives no \(wrong) for each row.")
        }
        return (kept, scored)
    }

    /// `start`, with what the steps write.
    private func walk(_ steps: [Step], in manifest: Manifest, from start: Shapes, hasLabels: Bool) throws -> Shapes {
        var known = start
        for step in steps {
            let graph = try manifest.graph(step.graph)
            var written: Shapes = [:]
            for output in graph.outputs { written[Self.tensor(writtenBy: output.name)] = output.shape }
            guard written["counts"] == nil else { throw Malformed("\(graph.path) writes the counts.") }
            for (name, shape) in Array(graph.inputShapes) + Array(written) {
                guard let per = per(name) else { continue }
                guard per == step.over || (per == .row && hasLabels), shape.first == block else {
                    throw Malformed("\(graph.path) cannot have \(name) \(shape) in a step over each \(step.over).")
                }
            }
            let fromZeros = written.filter { per($0.key) == nil }
            let offered = try fromZeros.then(known).then(swept(by: step, in: manifest, known: known, written: written))
            if let changed = fromZeros.first(where: { offered[$0.key] != $0.value }) {
                throw Malformed("\(graph.path) changes the shape of \(changed.key).")
            }
            try feed(graph, offered)
            known = known.then(written)
        }
        return known
    }

    /// What the step's sweep gives its graph.
    private func swept(by step: Step, in manifest: Manifest, known: Shapes, written: Shapes) throws -> Shapes {
        guard let sweep = step.sweep else { return [:] }
        let graph = try manifest.graph(sweep.graph)
        guard let each = known[sweep.each], let against = written[sweep.against] ?? known[sweep.against],
            per(sweep.each) == step.over, per(sweep.against) == .photo, per("swept") == nil
        else { throw Malformed("nothing gives \(graph.path) the tensors that it sweeps.") }
        guard let swept = graph.outputShapes["next_swept"] else { throw Malformed("\(graph.path) has no next_swept.") }
        let inputs: Shapes = ["each": each, "against": against, "swept": swept]
        guard graph.inputShapes == inputs else { throw Malformed("\(graph.path) does not take what it sweeps.") }
        return ["swept": swept]
    }

    private func feed(_ graph: Manifest.Graph, _ offered: Shapes) throws {
        if let input = graph.inputs.first(where: { offered[$0.name] != $0.shape }) {
            throw Malformed("nothing gives \(graph.path) its input \(input.name) of shape \(input.shape).")
        }
    }
}

extension Dictionary {
    /// With `later`'s values in place of its own.
    fileprivate func then(_ later: Self) -> Self { merging(later) { $1 } }
}

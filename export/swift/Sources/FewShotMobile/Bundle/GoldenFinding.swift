/// The golden task of finding: level some pictures, teach the golden photos, and search one scene
/// (docs/specifications/finder.md, "Golden vectors").
struct GoldenFinding {
    typealias Values = [String: [Float]]

    private static let decidedByTheHost = ["find.level.", "find.subjects", "find.state.counts", "find.hits."]
    private static let logits = ["find.seek.heat", "find.scan.heat", "find.look.odds"]
    /// A logit near zero is no more exact than a large one, so each counts as at least this large, on average.
    private static let logitScale = 4.0

    let file: Safetensors
    let graphs: FinderGraphs
    /// Of `find.photos`. The objects' run from 0 without gaps.
    let labels: [Int]

    private var objects: Int { (labels.max() ?? 0) + 1 }

    /// By the golden tensor's name. `precision` is the bundle's.
    func checks(precision: String, trunkOutputs: [String]) throws -> [String: Golden.Check] {
        let (taught, state) = try teach()
        let parts = try [level(), graphsAlone(trunkOutputs: trunkOutputs), taught, search(state)]
        var checks: [String: Golden.Check] = [:]
        for (name, values) in parts.joined() {
            let wanted = try file.numbers(name)
            if GoldenFinding.decidedByTheHost.contains(where: name.hasPrefix) {
                checks[name] = (largestDifference(values, from: wanted), Golden.hostLimit)
            } else {
                let leastSize = GoldenFinding.logits.contains(name) ? GoldenFinding.logitScale : 0
                let limit = Golden.limit(for: GoldenFinding.precision(of: name, inBundleOf: precision))
                checks[name] = (relativeError(values, from: wanted, leastSize: leastSize), limit)
            }
        }
        return checks
    }

    /// A graph that is given PyTorch's inputs is held to the precision that it is stored in.
    private static func precision(of name: String, inBundleOf precision: String) -> String {
        if name.hasPrefix("find.locate.") || name.hasPrefix("find.verify.") { return "float32" }
        return name.hasPrefix("find.cells.") && precision == "int8" ? "float16" : precision
    }

    private func level() throws -> Values {
        ["find.level.after": try file.photos("find.level.before").flatMap(\.levelled.rgb).map { Float($0) }]
    }

    private func graphsAlone(trunkOutputs: [String]) throws -> Values {
        var found: Values = [:]
        var cells: [String: Tensor] = [:]
        for (name, tensor) in try graphs.run(FinderGraphs.cells, file.tensors(trunkOutputs, prefix: "first.")) {
            found["find.cells.\(name)"] = tensor.values
            cells[name] = try file.tensor("find.cells.\(name)")
        }
        let tensors = try file.tensors(FinderState.tensorNames, prefix: "find.state.")
        let nonePhotos = labels.filter { $0 < 0 }.count
        guard let state = FinderState(tensors, objects: objects, nonePhotos: nonePhotos, plan: graphs.plan) else {
            throw Malformed("the finder's state does not fit the bundle.")
        }
        let block = state.blocks(of: Array(state.counts.indices), plan: graphs.plan)[0]
        for (graph, prefix) in [(FinderGraphs.locate, "find.locate"), (FinderGraphs.verify, "find.verify")] {
            for (name, tensor) in try graphs.run(graph, block.joined(to: cells)) {
                let used = Guide.placesInUse(of: tensor, graph: graph, objects: block.objects)
                found["\(prefix).\(name)"] = used.map { tensor.values[$0] }
            }
        }
        return found
    }

    private func teach() throws -> (Values, FinderState) {
        let pictures = try file.photos("find.photos")
        guard pictures.count == labels.count else { throw Malformed("its labels do not fit the finder's photos.") }
        let photos: [ViewMaker.TeachingPhoto] = pictures.enumerated().map { [graphs] place, picture in
            let whole = picture.resized(width: graphs.plan.side, height: graphs.plan.side).levelled
            return .init(key: "\(place)", label: labels[place], read: { picture }, maps: { try graphs.trunk(whole) })
        }
        let guide = Guide(
            file,
            stages: [
                FinderGraphs.cells: .init(prefix: "find.guess", outputs: ["subject", "subject_view"], objects: 1),
                FinderGraphs.locate: .init(prefix: "find.seek", outputs: ["heat", "boxes"], objects: 1),
            ])
        let maker = ViewMaker(graphs: guide.guiding(graphs))
        let rows = maker.rows(of: photos)
        let subjects = try rows.flatMap(maker.subjects)
        var found = guide.finish()
        found["find.subjects"] = subjects.flatMap(\.edges).map { Float($0) }
        let state = try maker.state(of: rows) { _ in }
        for (name, tensor) in state.tensors { found["find.state.\(name)"] = tensor.values }
        return (found, state)
    }

    /// `state` is the bundle's own, so errors that add up are seen.
    private func search(_ state: FinderState) throws -> Values {
        let guide = Guide(
            file,
            stages: [
                FinderGraphs.locate: .init(prefix: "find.scan", outputs: ["heat", "boxes"], objects: objects),
                FinderGraphs.verify: .init(
                    prefix: "find.look", outputs: ["odds", "boxes"], objects: state.counts.count),
            ])
        let finder = Finder(graphs: guide.guiding(graphs), state: state, labels: Array(0..<objects))
        let hits = try finder.find(in: file.photos("find.scene")[0].levelled)
        var found = guide.finish()
        found["find.hits.labels"] = hits.map { Float($0.label) }
        found["find.hits.odds"] = hits.map { Float($0.odds) }
        found["find.hits.boxes"] = hits.flatMap(\.box.edges).map { Float($0) }
        return found
    }
}

/// Keeps what a graph answers, but lets the host's loop go on from PyTorch's answer.
///
/// The loop rounds crops to whole pixels and picks peaks by thresholds, so a tiny error could send it another way.
private final class Guide {
    /// What the golden vectors hold of one graph's calls: `<prefix>.<output>`, stacked in order.
    struct Stage {
        let prefix: String
        let outputs: [String]
        /// How many rows of the block are in use.
        let objects: Int
    }

    private let file: Safetensors
    private var stages: [String: Stage]
    private var answered: GoldenFinding.Values = [:]

    /// `stages` are by graph.
    init(_ file: Safetensors, stages: [String: Stage]) {
        self.file = file
        self.stages = stages
    }

    func guiding(_ graphs: FinderGraphs) -> FinderGraphs {
        var guided = graphs
        guided.run = { try self.replacing(graphs.run($0, $1), of: $0) }
        return guided
    }

    /// What the graphs themselves gave. Later calls are neither kept nor guided.
    func finish() -> GoldenFinding.Values {
        stages = [:]
        return answered
    }

    /// Where an output holds the first objects of a block. The rest is padding.
    static func placesInUse(of output: Tensor, graph: String, objects: Int) -> [Int] {
        let axis = graph == FinderGraphs.verify ? 1 : 0
        let (rows, length) = (output.shape[axis], output.shape.dropFirst(axis + 1).reduce(1, *))
        return output.values.indices.filter { $0 / length % rows < objects }
    }

    private func replacing(_ outputs: [String: Tensor], of graph: String) throws -> [String: Tensor] {
        guard let stage = stages[graph] else { return outputs }
        var replaced = outputs
        for (name, own) in outputs where stage.outputs.contains(name) {
            let key = "\(stage.prefix).\(name)"
            let golden = try file.tensor(key)
            guard golden.isFinite else { throw Malformed("\(key) is not finite.") }
            let used = Guide.placesInUse(of: own, graph: graph, objects: stage.objects)
            var guided = own
            for (place, value) in zip(used, golden.values.dropFirst(answered[key]?.count ?? 0)) {
                guided.values[place] = value
            }
            replaced[name] = guided
            answered[key, default: []] += used.map { own.values[$0] }
        }
        return replaced
    }
}

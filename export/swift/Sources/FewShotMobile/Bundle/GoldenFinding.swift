/// The golden task of finding: level some pictures, teach the golden photos, and search one scene
/// (docs/specifications/finder.md, "Golden vectors").
struct GoldenFinding {
    private typealias Values = GoldenGuide.Values

    private static let decidedByTheHost = ["find.level.", "find.subjects", "find.state.counts", "find.hits."]
    private static let logits = ["find.seek.heat", "find.scan.heat", "find.look.odds"]

    let file: Safetensors
    let graphs: FinderGraphs
    /// Of `find.photos`. The objects' run from 0 without gaps.
    let labels: [Int]

    private var objects: Int { (labels.max() ?? 0) + 1 }

    /// By the golden tensor's name. `precision` is the bundle's, and `taught` is what its own graphs have learned.
    func checks(precision: String, trunkOutputs: [String]) throws
        -> (checks: [String: Golden.Check], taught: FinderState)
    {
        let (taught, state) = try teach()
        let parts = try [level(), graphsAlone(trunkOutputs: trunkOutputs), taught, search(state)]
        var checks: [String: Golden.Check] = [:]
        for (name, values) in parts.joined() {
            let wanted = try file.numbers(name)
            if GoldenFinding.decidedByTheHost.contains(where: name.hasPrefix) {
                checks[name] = (largestDifference(values, from: wanted), Golden.hostLimit)
            } else {
                let leastSize = GoldenFinding.logits.contains(name) ? Golden.logitScale : 0
                let limit = Golden.limit(for: GoldenFinding.precision(of: name, inBundleOf: precision))
                checks[name] = (relativeError(values, from: wanted, leastSize: leastSize), limit)
            }
        }
        return (checks, state)
    }

    /// What PyTorch has learned.
    func goldenState() throws -> FinderState {
        let tensors = try file.tensors(FinderState.tensorNames, prefix: "find.state.")
        let nonePhotos = labels.filter { $0 < 0 }.count
        guard let state = FinderState(tensors, objects: objects, nonePhotos: nonePhotos, plan: graphs.plan) else {
            throw Malformed("the finder's state does not fit the bundle.")
        }
        return state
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
        let state = try goldenState()
        let block = state.blocks(of: Array(state.counts.indices), plan: graphs.plan)[0]
        for (graph, prefix) in [(FinderGraphs.locate, "find.locate"), (FinderGraphs.verify, "find.verify")] {
            for (name, tensor) in try graphs.run(graph, block.joined(to: cells)) {
                let used = GoldenGuide.placesInUse(of: tensor, graph: graph, objects: block.objects)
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
        let guide = GoldenGuide(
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
        let guide = GoldenGuide(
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

/// The golden task of naming by a closer look: a few photos, after the head's and the finder's teaching
/// (docs/specifications/naming.md, "Golden vectors").
struct GoldenNaming {
    private typealias Values = GoldenGuide.Values
    private typealias Checks = [String: Golden.Check]

    /// Many a `basis` gives the same distances, so the vectors leave it out.
    private static let ofTheGallery = ["weights", "spread", "neighbour"]
    private static let thumbnailSide = 4
    /// The columns that are logarithms, for which zero is no special value.
    private static let logarithms: [Judge.Column] = [
        .whole, .local, .portrait, .nearest, .spread, .portraitSpread, .neighbour,
    ]

    private let golden: Golden
    private let engine: Engine
    private let graphs: FinderGraphs
    private let head: any WitnessHead
    private let labels: [Int]

    private var file: Safetensors { golden.file }
    private var objects: Int { (labels.max() ?? 0) + 1 }
    private var scan: GoldenGuide.Stage { .init(prefix: "name.scan", outputs: ["heat", "boxes"], objects: objects) }

    /// Nil if the bundle has no judge. The golden labels must have passed the head's check.
    init?(_ golden: Golden, engine: Engine) throws {
        guard let graphs = engine.finderGraphs, let head = engine.witness else { return nil }
        self.golden = golden
        self.engine = engine
        self.graphs = graphs
        self.head = head
        labels = try golden.labels()
        guard objects <= Judge(graphs).rows else { throw Malformed("its objects do not fit one shortlist.") }
    }

    /// By the golden tensor's name, or after `name.own.` for what follows from the bundle's own teaching.
    ///
    /// `taught` is the state that the bundle's own finder has learned from the golden photos.
    func checks(goldenFinder: FinderState, taught: FinderState) throws -> [String: Golden.Check] {
        var checks: Checks = [:]
        for (name, values) in try loop(goldenFinder) {
            checks[name] = (largestDifference(values, from: try file.numbers(name)), Golden.hostLimit)
        }
        let limit = Golden.limit(for: "float32")
        for (output, error) in try judgeErrors(on: goldenEvidence()) { checks["name.judge.\(output)"] = (error, limit) }
        let ownLimit = Golden.limit(for: engine.folder.manifest.precision)
        for (name, error) in try wholeWayErrors(taught) { checks[name] = (error, ownLimit) }
        return checks
    }

    // MARK: The loop

    /// What the host makes of PyTorch's outputs. Only the head's own graphs are run.
    private func loop(_ finder: FinderState) throws -> Values {
        let manifest = engine.folder.manifest
        let features = try manifest.graph("classifier").outputs.map(\.name)
        let guide = GoldenGuide(
            file,
            stages: [
                "classifier": .init(prefix: "name.glance", outputs: features, objects: 1),
                FinderGraphs.cells: .init(prefix: "name.cells", outputs: ["portrait"], objects: 1),
                FinderGraphs.locate: scan,
                FinderGraphs.verify: .init(prefix: "name.look", outputs: ["odds", "boxes"], objects: objects),
                Judge.graphName: .init(prefix: "name.judge", outputs: ["logits", "certainty"], objects: objects),
            ])
        var found: Values = [:]
        func note(_ name: String, _ values: [Float]) { found["name.\(name)", default: []] += values }
        let blank = FinderGraphs(
            plan: graphs.plan,
            trunk: { picture in
                note("thumbnails", GoldenNaming.thumbnail(of: picture))
                return [:]
            },
            run: { name, _ in try manifest.graph(name).outputShapes.mapValues(Tensor.zeros) })

        let adaptation = try adaptation(film: file.tensor("film"), features: golden.features("teach"), finder: finder)
        for name in GoldenNaming.ofTheGallery { note("gallery.\(name)", adaptation.gallery.values(name)) }
        let namer = Namer(graphs: guide.guiding(blank), head: head, adaptation: adaptation, finder: finder)
        for (photo, places) in try levelledPhotos() {
            let glance = try namer.glance(at: photo)
            let own = glance.places
            note("places.counts", [Float(own.count)])
            note("places.boxes", own.flatMap(\.edges).tensor.values)
            let looks = try places.map { try namer.look(at: $0, in: photo, after: glance) }
            note("places.shortlists", looks.flatMap(\.shortlist).map { Float($0) })
            note("places.evidence", looks.flatMap(\.evidence).tensor.values)
            let decision = try namer.decide(from: looks, after: glance)
            note("answer.scores", decision.scores)
            note("answer.match", decision.match)
            note("answer.kept", decision.kept)
            note("answer.boxes", decision.boxes.map { [$0.left, $0.top, $0.width, $0.height] }.tensor.values)
        }
        return found
    }

    /// The mean colours of a grid over a square picture, from 0 to 1.
    private static func thumbnail(of picture: Photo) -> [Float] {
        let edges = (0...thumbnailSide).map { $0 * picture.width / thumbnailSide }
        let spans = zip(edges, edges.dropFirst()).map { (start: $0, length: $1 - $0) }
        return spans.flatMap { down in
            spans.flatMap { across -> [Float] in
                let cell = picture.part(left: across.start, top: down.start, width: across.length, height: down.length)
                var sums = [0, 0, 0]
                for (index, level) in cell.rgb.enumerated() { sums[index % 3] += Int(level) }
                return sums.map { Float($0) / Float(255 * cell.width * cell.height) }
            }
        }
    }

    // MARK: The graphs

    /// By the judge's output. `evidence` has a matrix for each look.
    private func judgeErrors(on evidence: [Matrix]) throws -> [String: Double] {
        let calls = try evidence.map(Judge(graphs).weigh)
        var errors: [String: Double] = [:]
        for (output, values) in ["logits": calls.flatMap(\.logits), "certainty": calls.flatMap(\.certainty)] {
            let wanted = try file.numbers("name.judge.\(output)")
            errors[output] = relativeError(values, from: wanted, leastSize: Golden.logitScale)
        }
        return errors
    }

    /// From photos to the judge's outputs. All that is taught is the bundle's own, so errors that add up are seen.
    private func wholeWayErrors(_ finder: FinderState) throws -> [String: Double] {
        let guide = GoldenGuide(file, stages: [FinderGraphs.locate: scan])
        let namer = Namer(
            graphs: guide.guiding(graphs), head: head, adaptation: try ownAdaptation(finder), finder: finder)
        let looks: [Namer.Look] = try levelledPhotos().flatMap { photo, places in
            let glance = try namer.glance(at: photo)
            return try places.map { try namer.look(at: $0, in: photo, after: glance) }
        }
        var errors: [String: Double] = [:]
        for (name, values) in guide.finish() {
            let leastSize = name == "name.scan.heat" ? Golden.logitScale : 0
            errors[name] = relativeError(values, from: try file.numbers(name), leastSize: leastSize)
        }

        let evidence = try inGoldenOrder(looks)
        let (columns, wanted) = (Matrix(evidence.joined()).transposed, Matrix(try goldenEvidence().joined()).transposed)
        // Each alone, since the large ones would hide the others' errors.
        for (place, column) in Judge.Column.allCases.enumerated() {
            let leastSize = column == .odds ? Golden.logitScale : GoldenNaming.logarithms.contains(column) ? 1 : 0
            errors["name.own.evidence.\(column.rawValue)"] = relativeError(
                columns[place].tensor.values, from: wanted[place].tensor.values, leastSize: leastSize)
        }
        for (output, error) in try judgeErrors(on: evidence) { errors["name.own.judge.\(output)"] = error }
        return errors
    }

    /// Each look's evidence. A tiny error can swap two objects that are equally near.
    private func inGoldenOrder(_ looks: [Namer.Look]) throws -> [Matrix] {
        let shortlists = try file.numbers("name.places.shortlists")
        let misfit = Malformed("name.places.shortlists does not fit its objects.")
        guard shortlists.count == looks.count * objects else { throw misfit }
        return try zip(looks, shortlists.split(every: objects)).map { look, wanted in
            try wanted.map { object in
                guard let row = look.shortlist.firstIndex(where: { Float($0) == object }) else { throw misfit }
                return look.evidence[row]
            }
        }
    }

    // MARK: The task

    private func ownAdaptation(_ finder: FinderState) throws -> Adaptation {
        let trunks = try file.photos("teach.photos").map(engine.trunk)
        let film = try engine.adapter.film(trunks: labels.indices.filter { labels[$0] >= 0 }.map { trunks[$0] })
        return try adaptation(film: film, features: trunks.map { try engine.features($0, film: film) }, finder: finder)
    }

    private func adaptation(film: Tensor?, features: [[String: Tensor]], finder: FinderState) throws -> Adaptation {
        Adaptation(
            objects: (0..<objects).map { "\($0)" }, film: film, head: try head.fit(labels: labels) { features[$0] },
            finder: finder.tensors, gallery: try Gallery.fit(finder, objects: objects))
    }

    /// Each with PyTorch's places. A crop is rounded to whole pixels, so a tiny error in a place could move it.
    private func levelledPhotos() throws -> [(photo: Photo, places: [Corners])] {
        let (photos, boxes) = (try file.photos("name.photos"), try file.tensor("name.places.boxes"))
        let counts = try file.numbers("name.places.counts").map { Int(Int16(exactly: $0) ?? 0) }
        guard counts.count == photos.count, counts.allSatisfy({ $0 > 0 }), boxes.isFinite,
            boxes.values.count == 4 * counts.reduce(0, +)
        else { throw Malformed("name.places does not fit its photos.") }
        var first = 0
        return zip(photos, counts).map { photo, count in
            defer { first += count }
            return (photo.levelled, (first..<first + count).map { Corners(boxes.values, row: $0).clipped(to: .whole) })
        }
    }

    /// A matrix for each look.
    private func goldenEvidence() throws -> [Matrix] {
        let tensor = try file.tensor("name.places.evidence")
        guard tensor.shape.dropFirst() == [objects, Judge.Column.allCases.count], !tensor.values.isEmpty,
            tensor.isFinite
        else { throw Malformed("name.places.evidence does not fit the judge.") }
        return Matrix(tensor).split(every: objects)
    }
}

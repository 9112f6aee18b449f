/// Names a photo by a glance at all of it, a closer look at the likely places, and the judge's verdict on each
/// (docs/specifications/naming.md).
struct Namer {
    /// What one pass over the whole photo says. Boxes are in shares of the photo, here and in a look.
    struct Glance {
        let head: HeadEvidence
        let balance: Double
        let heatMap: HeatMap

        var places: [Corners] { Places.choose(in: heatMap, local: head.local) }
    }

    /// What is known of one place, for the objects that are likeliest to be there.
    struct Look {
        let shortlist: [Int]
        /// [shortlist, the judge's columns]
        let evidence: Matrix
        /// In the shortlist's order.
        let boxes: [Corners]
        /// For every object, what photos of "none of these" leave of its match.
        let kept: [Float]
    }

    /// The least short side to which a large photo is reduced, which is that of the copies that teach.
    static let photoSide = Limits.copyShortSide

    private let graphs: FinderGraphs
    private let judge: Judge
    private let film: Tensor?
    private let compare: WitnessHead.Comparer
    private let veto: Double
    /// The number of each object's photos.
    private let photos: Vector
    private let spread: Vector
    private let finder: FinderState
    private let gallery: Gallery

    private var objects: Int { photos.count }

    /// `adaptation` has a gallery that fits `finder`.
    init(graphs: FinderGraphs, head: any WitnessHead, adaptation: Adaptation, finder: FinderState) {
        self.graphs = graphs
        self.finder = finder
        judge = Judge(graphs)
        film = adaptation.film
        compare = head.comparer(for: adaptation.head)
        veto = head.veto
        photos = adaptation.head.rows("counts")[0]
        spread = adaptation.head.rows("spread")[0]
        gallery = Gallery(adaptation.gallery, finder: finder)
    }

    func name(_ photo: Photo) throws -> Answer {
        let levelled = photo.levelled
        let glance = try glance(at: levelled)
        let looks = try glance.places.map { try look(at: $0, in: levelled, after: glance) }
        return try decide(from: looks, after: glance).answer(in: photo.frame)
    }

    /// The photo is levelled already, here and in `look`.
    func glance(at photo: Photo) throws -> Glance {
        let maps = try graphs.trunk(photo.resized(width: graphs.plan.side, height: graphs.plan.side))
        var inputs = maps
        inputs["film"] = film
        let features = try graphs.run("classifier", inputs)
        let blocks = finder.blocks(of: Array(0..<objects), plan: graphs.plan)
        let heatMap = try graphs.heatMap(of: graphs.run(FinderGraphs.cells, maps), for: blocks) {
            $0.clipped(to: .whole)
        }
        return Glance(head: try compare(features), balance: features.rows("balance")[0][0], heatMap: heatMap)
    }

    func look(at place: Corners, in photo: Photo, after glance: Glance) throws -> Look {
        // The crop is cut as those of teaching are, so that their portraits can be compared.
        let square = Square(round: place.placed(in: photo.frame), margin: ViewMaker.margin)
        let cells = try graphs.cells(of: photo.crop(square, side: graphs.plan.side / 2).atFourTurns)
        let (portrait, nearest) = gallery.compare(cells.rows("portrait")[0])

        let head = glance.head
        let distances: Vector = (0..<objects).map { head.local[$0] + portrait[$0] }
        let shortlist = Array(distances.risingOrder.prefix(judge.rows))
        let turns = try graphs.quarters(of: cells, for: finder.blocks(of: shortlist, plan: graphs.plan))
        let odds = turns.map(\.odds).meanRow
        let boxes: [Corners] = turns[0].boxes.map { shares in
            let closer = shares.placed(in: square.corners).shares(of: photo.frame)
            return Corners(meanOf: [(closer, Finder.closerBoxShare), (place, 1 - Finder.closerBoxShare)])
                .clipped(to: .whole)
        }

        let (heat, hottest) = (glance.heatMap.heat(at: place), glance.heatMap.hottestCells)
        func evidence(_ column: Judge.Column, row: Int, object: Int) -> Double {
            switch column {
            case .present: 1
            case .whole: head.whole[object]
            case .local: head.local[object]
            case .peak: head.peak[object]
            case .portrait: portrait[object]
            case .nearest: nearest[object]
            case .odds: odds[row]
            case .heat: heat[object]
            case .bestHeat: hottest[object].heat
            case .photos: photos[object]
            case .spread: spread[object]
            case .portraitSpread: gallery.spread[object]
            case .neighbour: gallery.neighbour[object]
            case .objects: Double(objects)
            case .balance: glance.balance
            case .area: place.width * place.height
            }
        }
        let rows: Matrix = shortlist.enumerated().map { row, object in
            Judge.Column.allCases.map { evidence($0, row: row, object: object) }
        }
        let kept = Vetoes.kept(local: head.local, portrait: portrait, objects: objects, sharpness: veto)
        return Look(shortlist: shortlist, evidence: rows, boxes: boxes, kept: kept)
    }

    /// There is at least one look.
    func decide(from looks: [Look], after glance: Glance) throws -> Decision {
        let verdicts: [Verdict] = try looks.map { look in
            let (logits, certainty) = try judge.weigh(look.evidence)
            return Verdict(of: look, logits: logits, certainty: certainty)
        }
        return Decision(verdicts, hottest: glance.heatMap.hottestCells.map(\.box))
    }
}

@_spi(Demo) @testable import FewShotMobile
import Foundation
import XCTest

@testable import TestSupport

/// Holds the finder's loop to tests/conformance/finding.json. Its README gives the form.
final class FindingConformanceTests: XCTestCase {
    private struct Frame: Decodable {
        let camera: [Int]
        /// Each is a paint's name, and its left, top and side.
        let squares: [[JSON]]
    }

    private func cases<Case: Decodable>(_ type: Case.Type, _ key: String) throws -> [Case] {
        try conformance("finding", key)
    }

    private func expectClose(
        _ found: Matrix, _ wanted: Matrix, _ why: String, line: UInt = #line
    ) {
        XCTAssertEqual(found.map(\.count), wanted.map(\.count), why, line: line)
        let isClose = zip(found.joined(), wanted.joined()).allSatisfy { abs($0 - $1) <= 1e-3 }
        XCTAssert(isClose, "\(why): \(found) is not \(wanted)", line: line)
    }

    private func corners(_ edges: Vector) -> Corners {
        Corners(left: edges[0], top: edges[1], right: edges[2], bottom: edges[3])
    }

    private func paints() throws -> [String: [UInt8]] {
        struct Named: Decodable {
            let name: String
            let colour: [UInt8]
        }
        return Dictionary(uniqueKeysWithValues: try cases(Named.self, "paints").map { ($0.name, $0.colour) })
    }

    private func picture(_ frame: Frame?, size: [Int], paints: [String: [UInt8]] = [:]) throws -> Photo {
        let (width, height) = (size[0], size[1])
        guard let frame else { return Photo(width: width, height: height, filledWith: [0, 0, 0]) }
        let (left, top) = (frame.camera[0], frame.camera[1])
        var rgb = [UInt8](repeating: 0, count: 3 * width * height)
        var index = 0
        while index < rgb.count {
            let block: Int = (index / 3 % width + left) / 4 + 1000 * ((index / 3 / width + top) / 4)
            rgb[index] = UInt8(truncatingIfNeeded: 90 + block * block % 65521 % 80)
            index += 1
        }
        var photo = try Photo(width: width, height: height, rgb: rgb)
        for square in frame.squares {
            let (name, numbers) = try square.namedNumbers()
            let (x, y, side) = (numbers[0] - Double(left), numbers[1] - Double(top), numbers[2])
            let shown = corners([x, y, x + side, y + side]).clipped(to: photo.frame)
            let patch = Photo(
                width: Int(shown.width), height: Int(shown.height), filledWith: try XCTUnwrap(paints[name]))
            photo = photo.pasting(patch, left: Int(shown.left), top: Int(shown.top))
        }
        return photo
    }

    func testLevelling() throws {
        struct Case: Decodable {
            let why: String
            let colours: [[UInt8]]
            let levelled: [[UInt8]]
        }
        for each in try cases(Case.self, "levelling") {
            func rgb(_ colours: [[UInt8]]) -> [UInt8] {
                zip(colours, each.colours).flatMap { repeatElement($0.prefix(3), count: Int($1[3])).joined() }
            }
            let photo = try Photo(width: rgb(each.colours).count / 3, height: 1, rgb: rgb(each.colours))
            XCTAssertEqual(photo.levelled.rgb, rgb(each.levelled), each.why)
        }
    }

    func testTilesSquaresAndCrops() throws {
        struct Tiles: Decodable {
            let why: String
            let size: [Int]
            let side: Int
            let regions: Matrix
        }
        struct Squared: Decodable {
            let why: String
            let box: Vector
            let margin: Double
            let square: Vector
        }
        struct Cropped: Decodable {
            let why: String
            let square: Vector
            let degrees: Double
            let crop: [UInt8]
        }
        for each in try cases(Tiles.self, "tiles") {
            let tiling = Tiling(try picture(nil, size: each.size), side: each.side)
            expectClose(tiling.regions.map(\.edges), each.regions, each.why)
        }
        for each in try cases(Squared.self, "squares") {
            XCTAssertEqual(Square(round: corners(each.box), margin: each.margin).corners.edges, each.square, each.why)
        }
        let rgb: [UInt8] = (0..<40 * 30 * 3).map { index in
            let (x, y, channel) = (index / 3 % 40, index / 120, index % 3)
            let curve: Int = x * x + 3 * x * y
            return UInt8(truncatingIfNeeded: curve + 7 * y + 80 * channel)
        }
        let photo = try Photo(width: 40, height: 30, rgb: rgb)
        for each in try cases(Cropped.self, "crops") {
            let box = corners(each.square)
            let square = Square(left: Int(box.left), top: Int(box.top), side: Int(box.width))
            XCTAssertEqual(photo.crop(square, side: 8, degrees: each.degrees).rgb, each.crop, each.why)
        }
    }

    func testPeaksAndPlaces() throws {
        struct Case: Decodable {
            let why: String
            let cells: [[[Float]]]
            let candidates: Matrix
            let places: Matrix
            let heats: Matrix
            let turns: Int
        }
        for each in try cases(Case.self, "peaks") {
            let rows = each.cells.map { cells in
                HeatMap.cells(heat: cells.map { $0[0] }[...]) { Corners(Array(cells[$0][1...]), row: 0) }
            }
            let heatMap = HeatMap(rows: rows)
            let candidates = heatMap.candidates()
            let places = Candidate.placesToLook(candidates, looksACall: 4 / each.turns)
            expectClose(candidates.map { [Double($0.row), $0.heat] + $0.box.edges }, each.candidates, each.why)
            expectClose(places.map(\.edges), each.places, each.why)
            expectClose(places.map(heatMap.heat), each.heats, each.why)
        }
    }

    func testClaims() throws {
        struct Look: Decodable {
            let odds: Vector
            let box: Vector
        }
        struct Case: Decodable {
            let why: String
            let looks: [Look]
            let claims: [Double?]
        }
        for each in try cases(Case.self, "claims") {
            let looks = each.looks.map { look in
                CloserLook(odds: look.odds, boxes: look.odds.map { _ in corners(look.box) })
            }
            XCTAssertEqual(CloserLook.withClaims(looks).map(\.claim), each.claims.map { $0 ?? -.infinity }, each.why)
        }
    }

    func testTheCamerasMotion() throws {
        struct Case: Decodable {
            let why: String
            let size: [Int]
            let frames: [Frame?]
            let shifts: Matrix
        }
        for each in try cases(Case.self, "motion") {
            let frames = try each.frames.map { try picture($0, size: each.size) }
            var motion = CameraMotion(first: frames[0])
            expectClose(frames.dropFirst().map { motion.shift(to: $0) }.map { [$0.x, $0.y] }, each.shifts, each.why)
        }
    }

    func testStreams() throws {
        struct Case: Decodable {
            let why: String
            let size: [Int]
            let taught: [String]
            let sought: [String]?
            let none: [String]
            let strictness: Double
            let turns: Double
            let frames: [Frame?]
            let found: [[[JSON]]]
            let calls: [Int]
        }
        let paints = try paints()
        for each in try cases(Case.self, "streams") {
            let graphs = PaintedGraphs(taught: (each.taught + each.none).map { paints[$0]! }, turns: each.turns)
            let labels = each.taught.indices.filter { each.sought?.contains(each.taught[$0]) ?? true }
            let search = NamedSearch(
                finder: graphs.finder(labels: labels), names: each.taught, strictness: each.strictness)
            var tracker: Tracker?
            for (number, frame) in each.frames.enumerated() {
                let (why, before) = ("\(each.why), frame \(number)", graphs.trunkCalls)
                let photo = NamedSearch.frame(try picture(frame, size: each.size, paints: paints))
                try tracker?.advance(to: photo)
                tracker = try tracker ?? Tracker(finder: search.finder, first: photo)
                XCTAssertEqual(graphs.trunkCalls - before, each.calls[number], why)

                let found = search.announced(tracker?.hits ?? [], in: photo.frame)
                let wanted = try each.found[number].map { try $0.namedNumbers() }
                XCTAssertEqual(found.count, wanted.count, why)
                let (width, height) = (Double(photo.width), Double(photo.height))
                for (name, numbers) in wanted {
                    let isFound = found.contains { each in
                        let box: Vector = [each.box.minX, each.box.minY, each.box.width, each.box.height].map {
                            Double($0)
                        }
                        let pixels: Vector = zip(box, [width, height, width, height]).map { $0 * $1 }
                        let isNear = zip(pixels, numbers.dropFirst()).allSatisfy { abs($0 - $1) <= 2 }
                        return each.name == name && abs(each.match - numbers[0]) <= 1e-3 && isNear
                    }
                    XCTAssert(isFound, "\(why): \(name) \(numbers) is not among \(found)")
                }
            }
        }
    }

    func testAManifestWithAFinderIsAcceptedOrRefused() throws {
        let finder = try cases(ManifestCase.Change.self, "finder")
        for each in try cases(ManifestCase.self, "manifests") { try each.check(after: finder) }
    }
}

/// The graphs of tests/finding/painted.py. A view is a colour, and a picture's cells are its pixels.
private final class PaintedGraphs {
    private static let side = 96

    private(set) var trunkCalls = 0
    private let plan: FinderPlan
    private let state: FinderState

    init(taught: [[UInt8]], turns: Double) {
        plan = FinderPlan(
            settings: .init(bias: -1.5, closerLook: 0.8, scan: 0.2, rivalry: 0.5, turns: turns),
            side: PaintedGraphs.side, blockObjects: 2, blockViews: 16, viewSize: 3, portraitSize: 3)
        let views: Matrix = taught.flatMap { repeatElement($0.map { Double($0) }, count: 4) }
        state = FinderState(views: views.tensor, portraits: views.tensor, counts: taught.map { _ in 4 })
    }

    func finder(labels: [Int]) -> Finder {
        var shown = Photo(width: 1, height: 1, filledWith: [0, 0, 0])
        let trunk: (Photo) -> [String: Tensor] = { photo in
            self.trunkCalls += 1
            shown = photo
            return [:]
        }
        let graphs = FinderGraphs(plan: plan, trunk: trunk) { PaintedGraphs.run($0, $1, on: shown) }
        return Finder(graphs: graphs, state: state, labels: labels)
    }

    private static func run(_ graph: String, _ tensors: [String: Tensor], on photo: Photo) -> [String: Tensor] {
        guard graph != FinderGraphs.cells else { return [:] }
        let paints: [[Int]] = tensors.rows("shares").map { tensors.rows("views").weighted(by: $0).map { Int($0) } }
        var found: [(odds: Float, box: [Float])] = []
        if graph == FinderGraphs.locate {
            let middles = stride(from: 3, to: side, by: 6)
            let pixels = middles.flatMap { row in middles.map { row * side + $0 } }
            for paint in paints { found += patches(of: paint, in: photo, at: pixels) }
        } else {
            let half = side / 2
            for quarter in 0..<4 {
                let crop = photo.part(left: quarter % 2 * half, top: quarter / 2 * half, width: half, height: half)
                for paint in paints { found += patches(of: paint, in: crop, at: [(half + 1) * half / 2]) }
            }
        }
        let odds = Tensor(shape: [found.count], values: found.map(\.odds))
        return ["heat": odds, "odds": odds, "boxes": Tensor(shape: [found.count, 4], values: found.flatMap(\.box))]
    }

    private static func patches(of paint: [Int], in photo: Photo, at pixels: [Int]) -> [(odds: Float, box: [Float])] {
        ToyFinder.patches(side: photo.width, at: pixels) { pixel in
            func gap(_ channel: Int) -> Int { abs(Int(photo.rgb[3 * pixel + channel]) - paint[channel]) }
            let distance = max(gap(0), gap(1), gap(2))
            return distance < 40 ? 6 - Float(distance) / 10 : nil
        }
    }
}

extension [JSON] {
    /// Of a list that holds a name and then numbers.
    fileprivate func namedNumbers() throws -> (name: String, numbers: Vector) {
        guard case .string(let name) = first else { throw Malformed("a name is missing.") }
        return (name, try JSONDecoder().decode(Vector.self, from: encodeJSON(Array(dropFirst()))))
    }
}

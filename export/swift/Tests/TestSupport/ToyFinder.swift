@testable import FewShotMobile

/// Stands in for the finder's three graphs. A view is a hue, and a picture's cells are its pixels.
enum ToyFinder {
    private typealias Hue = SIMD3<Float>

    static let side = 32
    /// So that three objects need a second block.
    static let blockObjects = 2
    static let blockViews = 24
    static let places = (side / cell) * (side / cell)
    static let settings = #"{"bias": -1.5, "closer_look": 0.8, "scan": 0.2, "rivalry": 0.5}"#
    private static let cell = 2
    private static let sure: Float = 6

    static func cells(of detail: [Float]) -> [String: [Float]] {
        let hues: [Hue] = colours(detail).map { colour in
            let hue = colour - colour.sum() / 3
            return (hue * hue).sum() < 0.04 ? .zero : unit(hue)
        }
        func view(_ pixels: [Int]) -> [Float] { values([unit(pixels.reduce(.zero) { $0 + hues[$1] })]) }
        let painted = hues.indices.filter { hues[$0] != .zero }
        return [
            "vectors": values(hues), "subject": box(of: painted, side: side), "subject_view": view(painted),
            "quarters": quarters.flatMap(view), "portrait": view(painted),
        ]
    }

    static func locate(_ tensors: [String: Tensor]) -> [String: [Float]] {
        let hues = colours(tensors.values("vectors"))
        let middles = (0..<places).map { ($0 / (side / cell) * side + $0 % (side / cell)) * cell }
        let found = paints(tensors).flatMap { patches(of: $0, in: hues, side: side, at: middles) }
        return ["heat": found.map(\.odds), "boxes": found.flatMap(\.box)]
    }

    static func verify(_ tensors: [String: Tensor]) -> [String: [Float]] {
        let (hues, half) = (colours(tensors.values("vectors")), side / 2)
        let found = quarters.flatMap { pixels in
            let crop = pixels.map { hues[$0] }
            return paints(tensors).flatMap { patches(of: $0, in: crop, side: half, at: [(half + 1) * half / 2]) }
        }
        return ["odds": found.map(\.odds), "boxes": found.flatMap(\.box)]
    }

    /// At each of these pixels of a square picture, its odds and the box of the patch of paint that it is part of.
    ///
    /// `odds` is nil for a pixel that lacks the paint.
    static func patches(side: Int, at pixels: [Int], odds: (Int) -> Float?) -> [(odds: Float, box: [Float])] {
        var boxes = [[Float]](repeating: [], count: side * side)
        return pixels.map { start in
            guard let own = odds(start) else { return (-sure, box(of: [0], side: side)) }
            guard boxes[start].isEmpty else { return (own, boxes[start]) }
            var isMet = [Bool](repeating: false, count: side * side)
            var (patch, done): ([Int], Int) = ([], 0)
            func meet(_ pixel: Int) {
                guard pixel >= 0, pixel < side * side, !isMet[pixel] else { return }
                isMet[pixel] = true
                if odds(pixel) != nil { patch.append(pixel) }
            }
            meet(start)
            while done < patch.count {
                let pixel = patch[done]
                if pixel % side > 0 { meet(pixel - 1) }
                if pixel % side < side - 1 { meet(pixel + 1) }
                meet(pixel - side)
                meet(pixel + side)
                done += 1
            }
            let whole = box(of: patch, side: side)
            for pixel in patch { boxes[pixel] = whole }
            return (own, whole)
        }
    }

    private static func patches(of paint: Hue, in hues: [Hue], side: Int, at pixels: [Int])
        -> [(odds: Float, box: [Float])]
    {
        let found = patches(side: side, at: pixels) { pixel in
            let likeness: Float = hues[pixel].x * paint.x + hues[pixel].y * paint.y + hues[pixel].z * paint.z
            return likeness > 0.8 ? sure - 40 * (1 - likeness) : nil
        }
        // A thing that the picture's edge cuts is less sure, as it is for a trained finder.
        return found.map { odds, box in (box.contains(0) || box.contains(1) ? odds - 0.5 : odds, box) }
    }

    /// The pixels of each.
    private static let quarters: [[Int]] = (0..<4).map { quarter in
        (0..<side * side).filter { 2 * $0 / (side * side) * 2 + 2 * ($0 % side) / side == quarter }
    }

    private static func paints(_ tensors: [String: Tensor]) -> [Hue] {
        let views = colours(tensors.values("views"))
        return tensors.values("shares").split(every: blockViews).map { shares in
            unit(zip(views, shares).reduce(.zero) { $0 + $1.0 * $1.1 })
        }
    }

    private static func box(of pixels: [Int], side: Int) -> [Float] {
        let (columns, rows) = (pixels.map { $0 % side }, pixels.map { $0 / side })
        let edges: [Int] = [columns.min() ?? 0, rows.min() ?? 0, (columns.max() ?? 0) + 1, (rows.max() ?? 0) + 1]
        return edges.map { Float($0) / Float(side) }
    }

    private static func unit(_ hue: Hue) -> Hue { hue / max((hue * hue).sum().squareRoot(), 1e-6) }

    private static func colours(_ values: [Float]) -> [Hue] {
        stride(from: 0, to: values.count, by: 3).map { Hue(values[$0], values[$0 + 1], values[$0 + 2]) }
    }

    private static func values(_ hues: [Hue]) -> [Float] { hues.flatMap { [$0.x, $0.y, $0.z] } }
}

import FewShotMobile
import Foundation

/// What can be told of a photo with no model.
struct Look: Sendable {
    private static let side = 16
    /// In grey levels. A bare wall stays under this.
    private static let leastRelief = 24
    /// A dim thing has less, and is still worth a remark on the light rather than a refusal.
    private static let leastReliefInTheDark = 8
    /// Edges that lie closer together than this share of the view are a speck.
    private static let speck = 0.05

    let quality: PhotoQuality
    let outline: Outline?
    private let thumbnail: Photo
    /// After averaging, so that a sensor's noise makes none.
    private let hasEdges: Bool

    init(_ photo: Photo) {
        quality = PhotoQuality(photo)
        outline = Outline(photo)
        let small = photo.averaged(side: 160)
        thumbnail = small.averaged(side: Look.side)
        hasEdges = (Outline(small)?.size ?? 0) >= Look.speck
    }

    /// A bare wall is a fair photo of none of the things. A black one is a photo of nothing at all.
    func showsNothing(isNone: Bool = false) -> Bool {
        if quality.isDark { return relief < Look.leastReliefInTheDark }
        return !isNone && !hasEdges && relief < Look.leastRelief
    }

    /// What a listener can tell the photo by, such as "red on grey, blurred".
    var appearance: String {
        let (middle, around) = (colour { $0 < 0.25 }, colour { $0 > 0.75 })
        let colours = middle == around ? middle : t("%@ on %@", middle, around)
        if quality.isDark { return t("%@, dark", colours) }
        return quality.isBlurred ? t("%@, blurred", colours) : colours
    }

    /// The mean red, green and blue over the middle half of each side.
    var tint: [Double] {
        let middle = cells { $0 < 0.5 }
        return (0..<3).map { channel in
            Double(middle.reduce(0) { $0 + Int(thumbnail.rgb[3 * $1 + channel]) }) / Double(middle.count)
        }
    }

    /// The most that a cell departs from the line through its neighbours. Light that fades evenly has none.
    private var relief: Int {
        let (width, height, levels) = (thumbnail.width, thumbnail.height, thumbnail.rgb.map { Int($0) })
        func bend(_ at: Int, _ step: Int) -> Int { abs(levels[at - step] - 2 * levels[at] + levels[at + step]) }
        var most = 0
        for at in levels.indices {
            let (row, column) = (at / 3).quotientAndRemainder(dividingBy: width)
            if column > 0, column < width - 1 { most = max(most, bend(at, 3)) }
            if row > 0, row < height - 1 { most = max(most, bend(at, 3 * width)) }
        }
        return most
    }

    /// Those whose distance from the middle, from 0 to 1, passes a test, or the first if there are none.
    private func cells(where isWanted: (Double) -> Bool) -> [Int] {
        let (width, height) = (thumbnail.width, thumbnail.height)
        func offset(_ place: Int, _ count: Int) -> Double { abs(Double(2 * place + 1) / Double(count) - 1) }
        let cells = (0..<width * height).filter { isWanted(max(offset($0 % width, width), offset($0 / width, height))) }
        return cells.isEmpty ? [0] : cells
    }

    private func colour(where isWanted: (Double) -> Bool) -> String {
        let chosen = cells(where: isWanted)
        func median(_ channel: Int) -> Double {
            let levels = chosen.map { thumbnail.rgb[3 * $0 + channel] }.sorted()
            return Double(levels[levels.count / 2])
        }
        return colourName(red: median(0), green: median(1), blue: median(2))
    }
}

private func colourName(red: Double, green: Double, blue: Double) -> String {
    let brightest = max(red, green, blue)
    if brightest < 50 { return t("black") }
    if brightest - min(red, green, blue) < 0.2 * brightest { return brightest > 200 ? t("white") : t("grey") }
    let degrees = atan2(3.0.squareRoot() * (green - blue), 2 * red - green - blue) * 180 / Double.pi
    switch degrees < 0 ? degrees + 360 : degrees {
    case 15..<45: return brightest < 170 ? t("brown") : t("orange")
    case 45..<70: return t("yellow")
    case 70..<170: return t("green")
    case 170..<260: return t("blue")
    case 260..<300: return t("purple")
    case 300..<340: return t("pink")
    default: return t("red")
    }
}

extension Photo {
    /// The means of at most `side` by `side` cells.
    fileprivate func averaged(side: Int) -> Photo {
        let (columns, rows) = (min(width, side), min(height, side))
        var sums = [Int](repeating: 0, count: 3 * columns * rows)
        var counts = [Int](repeating: 0, count: columns * rows)
        for pixel in 0..<width * height {
            let cell = pixel / width * rows / height * columns + pixel % width * columns / width
            counts[cell] += 1
            for channel in 0..<3 { sums[3 * cell + channel] += Int(rgb[3 * pixel + channel]) }
        }
        let means = sums.indices.map { UInt8(sums[$0] / counts[$0 / 3]) }
        return (try? Photo(width: columns, height: rows, rgb: means)) ?? self
    }
}

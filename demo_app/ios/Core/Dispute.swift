@_spi(Demo) import FewShotMobile
import Foundation

#if canImport(CoreGraphics)
    import CoreGraphics
#endif

/// An answer that the person has called wrong.
struct Dispute {
    /// A name, or the words that were said. Nil before the first answer.
    let said: String?
    /// A view that gave the answer. Every empty view gives the same one, so no frame can stand for that.
    var photo: Photo?

    /// What it is called among others.
    var title: String { photo == nil ? t("None, but you missed something") : said ?? "" }

    var question: String {
        guard let said else { return t("I have not answered yet. Choose a thing, then point the camera at it.") }
        if photo == nil { return t("I said “%@”. Choose what I missed, then point the camera at it again.", said) }
        return t("I said “%@”. Choose what it was, and I will learn from that view.", said)
    }
}

/// A recent frame that showed a thing. The camera has often moved on by the time that its name is disputed.
struct Witness {
    /// A frame that matches less well than this share of the witness shows the thing leaving the view.
    private static let fading = 0.8
    /// After this long a weaker frame replaces the witness anyway, since the camera may be on something else.
    private static let seconds = 2.0
    /// The side of a close-up, as a multiple of the thing's longer side.
    private static let margin = 1.5

    let seen: Seen
    let photo: Photo
    var time: TimeInterval = 0

    func outweighs(_ later: Witness) -> Bool {
        later.seen.match < Witness.fading * seen.match && later.time - time < Witness.seconds
    }

    /// A view may show several things, so under a model that finds them a name stands for what is round its box.
    func dispute(closeUp: Bool) -> Dispute {
        guard closeUp, let box = seen.box else { return Dispute(said: seen.name, photo: photo) }
        let longer = max(Double(box.width) * Double(photo.width), Double(box.height) * Double(photo.height))
        func span(_ middle: CGFloat, of length: Int) -> (start: Int, count: Int) {
            let count = min(max(Int((Witness.margin * longer).rounded(.up)), 1), length)
            let start = Int((Double(middle) * Double(length) - Double(count) / 2).rounded())
            return (min(max(start, 0), length - count), count)
        }
        let (across, down) = (span(box.midX, of: photo.width), span(box.midY, of: photo.height))
        let part = photo.part(left: across.start, top: down.start, width: across.count, height: down.count)
        return Dispute(said: seen.name, photo: part)
    }
}

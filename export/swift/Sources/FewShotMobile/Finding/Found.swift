import Foundation

#if canImport(CoreGraphics)
    import CoreGraphics
#endif

/// One instance of a taught object in a scene.
public struct Found: Equatable, Sendable {
    public let name: String
    /// From 0 to 1: how sure it is that this object is at this place.
    public let match: Double
    /// In shares of the upright photo, from its top left corner.
    public let box: CGRect
}

/// A search for some named objects, in the user's terms: photos in, names and shares of the photo out.
struct NamedSearch {
    /// The least short side to which a large photo is reduced. The scan needs less, but a closer look gains from it.
    private static let frameSide = 720

    let finder: Finder
    /// Of every taught object, by label.
    let names: [String]
    let strictness: Double

    /// A photo as the finder takes it.
    static func frame(_ photo: Photo) -> Photo { photo.reduced(toShortSideOfAtLeast: frameSide).levelled }

    func find(in photo: Photo) throws -> [Found] {
        let photo = NamedSearch.frame(photo)
        return announced(try finder.find(in: photo), in: photo.frame)
    }

    /// The hits that reach the strictness.
    func announced(_ hits: [Hit], in frame: Corners) -> [Found] {
        hits.filter { sigmoid($0.odds) >= strictness }.map { hit in
            let sides = hit.box.sides(inSharesOf: frame)
            let box = CGRect(x: sides[0], y: sides[1], width: sides[2], height: sides[3])
            return Found(name: names[hit.label], match: sigmoid(hit.odds), box: box)
        }
    }
}

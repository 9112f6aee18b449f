import Foundation

#if canImport(CoreGraphics)
    import CoreGraphics
#endif

extension Cue {
    var text: String {
        switch (state, bearing) {
        case (.looking, _): t("Looking. Sweep slowly.")
        case (.dark, _): Hint.tooDark.text
        case (.absent, _): t("Not in view. Sweep slowly.")
        case (_, nil): t("In view.")
        case (.sure, let bearing?): bearing.asSure
        case (.maybe, let bearing?): bearing.asMaybe
        case (.lost, let bearing?): bearing.asLost
        }
    }
}

extension Bearing {
    fileprivate var asSure: String {
        switch direction {
        case .ahead:
            isHere ? t("Right in front of you.") : sentences(withDistance(t("Straight ahead")), Hint.closer.text)
        case .left: withDistance(t("To the left"))
        case .right: withDistance(t("To the right"))
        case .up: withDistance(t("Higher"))
        case .down: withDistance(t("Lower"))
        }
    }

    fileprivate var asMaybe: String {
        switch direction {
        case .ahead where isHere: t("Maybe right in front of you. Try another angle.")
        case .ahead: t("Maybe straight ahead. Move closer to check.")
        case .left: t("Maybe to the left.")
        case .right: t("Maybe to the right.")
        case .up: t("Maybe higher.")
        case .down: t("Maybe lower.")
        }
    }

    fileprivate var asLost: String {
        switch direction {
        case .ahead where isHere: t("Lost it. It was very close. Move back a little.")
        case .ahead: t("Lost it. It was straight ahead.")
        case .left: t("Lost it. It was to the left.")
        case .right: t("Lost it. It was to the right.")
        case .up: t("Lost it. It was higher.")
        case .down: t("Lost it. It was lower.")
        }
    }

    private func withDistance(_ way: String) -> String {
        switch distance {
        case .far: t("%@, far off.", way)
        case .midway: "\(way)."
        case .near: t("%@, close.", way)
        }
    }
}

extension Seen {
    /// A name is never changed, so it gets no article and no capital.
    func text(isFirst: Bool = true) -> String {
        if isSure { return name }
        return isFirst ? t("Maybe %@", name) : t("maybe %@", name)
    }
}

extension Summary {
    /// One sentence, and then what would help. "Hold still" is no help with a photo that has been picked.
    func text(isPicked: Bool = false) -> String {
        let advice = isPicked ? help?.textForPickedPhoto : help?.text
        guard !things.isEmpty else { return advice ?? noneOfYourThings }
        let places: [Place?] = Place.allCases + [nil]
        let groups: [String] = places.compactMap { place in
            let here = things.filter { $0.place == place }.map { $0.seen.text(isFirst: $0 == things[0]) }
            return here.isEmpty ? nil : sentences(shortList(names: here), place?.text)
        }
        return sentences(groups.joined(separator: ", ") + ".", advice)
    }
}

extension Sight {
    /// Where the one sought thing is in a picked photo.
    var whereInPhoto: String {
        guard let best = seen.first else {
            return reason == .dark ? t("The photo is too dark to tell.") : t("Not found in this photo.")
        }
        guard let box = best.box else { return t("In view.") }
        func third(_ share: CGFloat) -> Int { min(max(Int(3 * share), 0), 2) }
        let ninths = [
            [t("at the top left"), t("at the top"), t("at the top right")], Summary.Place.allCases.map(\.text),
            [t("at the bottom left"), t("at the bottom"), t("at the bottom right")],
        ]
        let place = ninths[third(box.midY)][third(box.midX)]
        return best.isSure ? t("It is %@.", place) : t("Maybe it is %@.", place)
    }
}

extension Summary.Place {
    fileprivate var text: String {
        switch self {
        case .left: t("on the left")
        case .middle: t("in the middle")
        case .right: t("on the right")
        }
    }
}

extension Hint {
    fileprivate var textForPickedPhoto: String? {
        switch self {
        case .tooDark: t("The photo is too dark to tell.")
        case .blurred: t("The photo is too blurred to tell.")
        default: nil
        }
    }
}

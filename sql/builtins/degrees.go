package builtins

import "math"

// Trigonometry in degrees is scaled so that 30, 45, 60 and 90 degrees give exact results.

const radiansPerDegree = math.Pi / 180

// quadrantSine takes 0 to 90 degrees.
func quadrantSine(x float64) float64 {
	perDegree := float64(radiansPerDegree)
	if x <= 30 {
		return sin(x*perDegree) / sin(30*perDegree) / 2
	}
	return 1 - (1-cos((90-x)*perDegree))/(1-cos(60*perDegree))/2
}

// sineAndCosine returns NaNs for an infinite angle.
func sineAndCosine(x float64) (sine, cosine float64) {
	sine, cosine = 1, 1
	x = math.Mod(x, 360)
	if x < 0 {
		x = -x
		sine = -sine
	}
	if x > 180 {
		x = 360 - x
		sine = -sine
	}
	if x > 90 {
		x = 180 - x
		cosine = -cosine
	}
	return sine * quadrantSine(x), cosine * quadrantSine(90-x)
}

func sind(x float64) float64 {
	sine, _ := sineAndCosine(x)
	return sine
}

func cosd(x float64) float64 {
	_, cosine := sineAndCosine(x)
	return cosine
}

// Adding zero turns a negative zero into a plain one.
func tand(x float64) float64 { return sind(x)/cosd(x) + 0 }

func cotd(x float64) float64 { return cosd(x)/sind(x) + 0 }

func asind(x float64) float64 {
	if x < 0 {
		return -asind(-x)
	}
	if x <= 0.5 {
		return asin(x) / asin(0.5) * 30
	}
	return 90 - acosd(x)
}

func acosd(x float64) float64 {
	if x <= 0.5 {
		return 90 - asind(x)
	}
	return acos(x) / acos(0.5) * 60
}

func atand(x float64) float64 { return atan(x) / atan(1) * 45 }

func atan2d(y, x float64) float64 { return atan2(y, x) / atan(1) * 45 }
